// Drives `perilune --dap` with the protocol's own test client, through a breakpoint, steps, a coroutine and a changed
// variable. Usage: node session.js PERILUNE

const assert = require("assert");
const { spawn } = require("child_process");
const fs = require("fs");
const os = require("os");
const path = require("path");
const { DebugClient } = require("@vscode/debugadapter-testsupport");

const SCRIPT = `local function double(n)
  local twice = n * 2
  return twice
end
local squares = coroutine.wrap(function(n)
  coroutine.yield(n * n)
end)
local total = double(4)
total = total + squares(3)
print(total)
`;

async function drive(client, program) {
  let output = "";
  client.on("output", (event) => (output += event.body.output));
  const step = async (request, threadId, line) => {
    const stopped = client.waitForEvent("stopped");
    await client[request]({ threadId });
    const thread = (await stopped).body.threadId;
    const [frame] = (await client.stackTraceRequest({ threadId: thread })).body.stackFrames;
    assert.deepStrictEqual([frame.source.path, frame.line], [program, line]);
    return { thread, frameId: frame.id };
  };

  await client.hitBreakpoint({ program }, { path: program, line: 8 });
  await step("stepInRequest", 1, 2);
  const { frameId } = await step("nextRequest", 1, 3);
  const { variablesReference } = (await client.scopesRequest({ frameId })).body.scopes[0];
  const { variables } = (await client.variablesRequest({ variablesReference })).body;
  assert.deepStrictEqual(variables.map((it) => `${it.name} = ${it.value}`), ["n = 4", "twice = 8"]);
  await client.setVariableRequest({ variablesReference, name: "twice", value: "100" });
  await step("stepOutRequest", 1, 9);

  const inside = await step("stepInRequest", 1, 6);
  assert.deepStrictEqual((await client.threadsRequest()).body.threads.map((it) => it.id), [1, inside.thread]);
  assert.strictEqual((await client.evaluateRequest({ expression: "n + 1", frameId: inside.frameId })).body.result, "4");
  assert.strictEqual((await step("stepOutRequest", inside.thread, 9)).thread, 1);

  await Promise.all([client.waitForEvent("terminated"), client.continueRequest({ threadId: 1 })]);
  assert.strictEqual(output, "109\n");
  await client.disconnectRequest();
}

const folder = fs.mkdtempSync(path.join(os.tmpdir(), "perilune-"));
fs.writeFileSync(path.join(folder, "main.lua"), SCRIPT);
const adapter = spawn(process.argv[2], ["--dap"], { stdio: ["pipe", "pipe", "inherit"] });
const client = new DebugClient("", "", "perilune");
client.connect(adapter.stdout, adapter.stdin);
process.exitCode = 1;
drive(client, path.join(folder, "main.lua"))
  .then(() => {
    console.log("the session went as expected");
    process.exitCode = 0;
  }, console.error)
  .finally(() => {
    adapter.stdin.end();
    fs.rmSync(folder, { recursive: true });
  });
