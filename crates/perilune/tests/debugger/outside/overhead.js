// Times each of the real workloads plainly, and under `--dap` with breakpoints on its first and last lines of code and a
// stop on uncaught errors. The whole session is timed, with its stops. Usage: node overhead.js PERILUNE [RUNS]

const assert = require("assert");
const { spawn, execFileSync } = require("child_process");
const fs = require("fs");
const path = require("path");

const [perilune, runs = 5] = process.argv.slice(2);
const workloads = path.resolve(__dirname, "../../../../../bench/workloads");

async function* messages(stream) {
  let buffer = Buffer.alloc(0);
  for await (const chunk of stream) {
    buffer = Buffer.concat([buffer, chunk]);
    for (let header; (header = /^Content-Length: (\d+)\r\n\r\n/.exec(buffer.toString("latin1", 0, 64))); ) {
      const end = header[0].length + Number(header[1]);
      if (buffer.length < end) break;
      yield JSON.parse(buffer.subarray(header[0].length, end));
      buffer = buffer.subarray(end);
    }
  }
}

async function debugged(program) {
  const adapter = spawn(perilune, ["--dap"], { stdio: ["pipe", "pipe", "inherit"] });
  let [seq, stops, output] = [0, 0, ""];
  const send = (command, args) => {
    const body = JSON.stringify({ seq: ++seq, type: "request", command, arguments: args });
    adapter.stdin.write(`Content-Length: ${Buffer.byteLength(body)}\r\n\r\n${body}`);
  };
  const last = fs.readFileSync(program, "utf8").trimEnd().split("\n").length;
  send("initialize", { adapterID: "perilune" });
  send("launch", { program });
  send("setBreakpoints", { source: { path: program }, breakpoints: [{ line: 1 }, { line: last }] });
  send("setExceptionBreakpoints", { filters: ["uncaught"] });
  send("configurationDone", {});
  for await (const { event, body } of messages(adapter.stdout)) {
    if (event === "output" && body.category === "stdout") output += body.output;
    if (event === "terminated") send("disconnect", {});
    if (event === "stopped") {
      stops += 1;
      send("continue", { threadId: body.threadId });
    }
  }
  assert(stops >= 2, `${program} stopped ${stops} times`);
  return output;
}

async function timed(run) {
  const start = performance.now();
  const output = await run();
  return { output, time: performance.now() - start };
}

(async () => {
  console.log(`${"workload".padEnd(24)}plain ms  debugged ms  ratio (the best of ${runs} runs)`);
  for (const name of fs.readdirSync(workloads).filter((name) => name.endsWith(".lua"))) {
    const program = path.join(workloads, name);
    let [plain, watched] = [Infinity, Infinity];
    for (let run = 0; run < runs; run++) {
      const first = await timed(() => execFileSync(perilune, [program], { encoding: "utf8", stdio: "pipe" }));
      const second = await timed(() => debugged(program));
      assert.strictEqual(second.output, first.output);
      [plain, watched] = [Math.min(plain, first.time), Math.min(watched, second.time)];
    }
    const figures = [plain.toFixed(0).padStart(8), watched.toFixed(0).padStart(13), (watched / plain).toFixed(2).padStart(7)];
    console.log(name.padEnd(24) + figures.join(""));
  }
})();
