// Checks every message that the scripted sessions have received against the protocol's JSON schema.
// Usage: node check_schema.js debugAdapterProtocol.json target/tmp/debugger

const fs = require("fs");
const path = require("path");
const Ajv = require("ajv-draft-04");

const [schemaFile, folder] = process.argv.slice(2);
const ajv = new Ajv({ strict: false, validateFormats: false });
ajv.addSchema(JSON.parse(fs.readFileSync(schemaFile, "utf8")), "dap");

function definitionOf(message) {
  if (message.success === false) return "ErrorResponse";
  const [name, kind] = message.type === "event" ? [message.event, "Event"] : [message.command, "Response"];
  return name[0].toUpperCase() + name.slice(1) + kind;
}

const files = fs.readdirSync(folder).map((name) => path.join(folder, name, "messages.jsonl"));
const lines = files.filter(fs.existsSync).flatMap((file) => fs.readFileSync(file, "utf8").split("\n").filter(Boolean));
const seen = new Set();
let failures = 0;
for (const line of lines) {
  const message = JSON.parse(line);
  const definition = definitionOf(message);
  seen.add(definition);
  if (!ajv.validate(`dap#/definitions/${definition}`, message)) {
    failures += 1;
    console.error(`${definition}: ${ajv.errorsText()}\n  ${line}`);
  }
}
console.log(`${lines.length} messages, ${failures} invalid, of ${seen.size} kinds: ${[...seen].sort().join(" ")}`);
process.exitCode = failures > 0 || lines.length === 0 ? 1 : 0;
