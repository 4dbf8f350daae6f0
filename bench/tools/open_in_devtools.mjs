// Loads a heap snapshot in the Memory panel of Chromium's DevTools, and prints the first rows of its summary.
// node open_in_devtools.mjs FILE [SCREENSHOT.png]
// The browser is driven through a pipe, and can resolve no host.

import { spawn } from "node:child_process";
import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import { join, resolve } from "node:path";

const [file, screenshot] = process.argv.slice(2);
const profile = mkdtempSync(join(tmpdir(), "devtools-"));
const flags = ["--headless", "--remote-debugging-pipe", `--user-data-dir=${profile}`, "--window-size=1400,900",
  "--disable-gpu", "--disable-background-networking", "--disable-component-update", "--no-first-run",
  "--host-resolver-rules=MAP * ~NOTFOUND", ...(process.getuid() === 0 ? ["--no-sandbox"] : []), "about:blank"];
const browser = spawn(process.env.CHROMIUM ?? "chromium", flags, { stdio: ["ignore", "ignore", "ignore", "pipe", "pipe"] });
browser.on("exit", () => rmSync(profile, { recursive: true, force: true, maxRetries: 5 }));

const waiting = new Map();
let received = "", lastId = 0;
browser.stdio[4].setEncoding("utf8").on("data", (text) => {
  const messages = (received + text).split("\0");
  received = messages.pop();
  for (const message of messages.map((json) => JSON.parse(json))) waiting.get(message.id)?.(message);
});

async function send(method, params, sessionId) {
  browser.stdio[3].write(JSON.stringify({ id: ++lastId, method, params, sessionId }) + "\0");
  const { result, error } = await new Promise((done) => waiting.set(lastId, done));
  if (error || result.exceptionDetails) throw new Error(JSON.stringify(error ?? result.exceptionDetails));
  return result;
}

// This runs in the front end, with an input element as `this`.
async function load() {
  const until = async (find) => {
    for (let tries = 0; tries < 3000; tries++) {
      const found = await find();
      if (found) return found;
      await new Promise((done) => setTimeout(done, 100));
    }
    throw new Error(`gave up waiting for ${find}`);
  };
  const search = (root, selector) => [...root.querySelectorAll(selector),
    ...[...root.querySelectorAll("*")].flatMap((it) => (it.shadowRoot ? search(it.shadowRoot, selector) : []))];
  const [ui, profiler, common] = await Promise.all(
    ["./ui/legacy/legacy.js", "./panels/profiler/profiler.js", "./core/common/common.js"].map((path) => import(path)));
  await ui.ViewManager.ViewManager.instance().showView("heap-profiler");
  const panel = profiler.HeapProfilerPanel.HeapProfilerPanel.instance();
  await panel.loadFromFile(this.files[0]);
  const header = await until(() => panel.profileTypes.flatMap((type) => type.getProfiles())[0]);
  const snapshot = await header.loadPromise;
  panel.showProfile(header);
  const rows = () => search(document, "tr.data-grid-data-grid-node").slice(0, 8);
  await until(() => rows().length);
  const summary = rows().map((row) => [...row.cells].map((cell) => cell.innerText.replace(/\s+/g, " ")).join(" | "));
  const problems = common.Console.Console.instance().messages().map((message) => message.text);
  return { nodes: snapshot.nodeCount, bytes: snapshot.totalSize, summary, problems };
}

try {
  const { targetId } = await send("Target.createTarget", { url: "devtools://devtools/bundled/js_app.html" });
  const { sessionId } = await send("Target.attachToTarget", { targetId, flatten: true });
  const evaluate = async (expression) => (await send("Runtime.evaluate", { expression }, sessionId)).result;
  while (!(await evaluate("!!document.querySelector('.root-view')")).value) await new Promise((done) => setTimeout(done, 200));
  const { objectId } = await evaluate("Object.assign(document.createElement('input'), { type: 'file' })");
  await send("DOM.setFileInputFiles", { objectId, files: [resolve(file)] }, sessionId);
  const call = { objectId, functionDeclaration: load.toString(), awaitPromise: true, returnByValue: true };
  console.log((await send("Runtime.callFunctionOn", call, sessionId)).result.value);
  if (screenshot) writeFileSync(screenshot, (await send("Page.captureScreenshot", {}, sessionId)).data, "base64");
} finally {
  browser.kill();
}
