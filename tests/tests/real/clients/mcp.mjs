// Another agent: node mcp.mjs YUCTL TASK TASK_THAT_ASKS TASK_THAT_SLEEPS. Prints what it saw.

import assert from "node:assert";
import { spawnSync } from "node:child_process";
import { Client } from "@modelcontextprotocol/sdk/client/index.js";
import { StdioClientTransport } from "@modelcontextprotocol/sdk/client/stdio.js";
import { CallToolResultSchema, ElicitRequestSchema } from "@modelcontextprotocol/sdk/types.js";

const [yuctl = "yuctl", plain, asking, sleeping] = process.argv.slice(2);
const client = new Client({ name: "test", version: "1" }, { capabilities: { elicitation: {} } });
let asked = 0;
client.setRequestHandler(ElicitRequestSchema, () => {
  asked += 1;
  return { action: "accept", content: { allow: true } };
});
const env = /** @type {Record<string, string>} */ (process.env);
await client.connect(new StdioClientTransport({ command: yuctl, args: ["mcp", "serve"], env }));

/**
 * @param {string} name
 * @param {Record<string, unknown>} given
 * @param {import("@modelcontextprotocol/sdk/shared/protocol.js").RequestOptions} [options]
 * @returns {Promise<Record<string, unknown>>}
 */
async function call(name, given, options) {
  const result = await client.callTool({ name, arguments: given }, CallToolResultSchema, options);
  return CallToolResultSchema.parse(result).structuredContent ?? {};
}

const { tools } = await client.listTools();
const results = [await call("run", { task: plain }), await call("run", { task: asking })];

const cancellation = new AbortController();
let run = "";
/** @param {{ message?: string }} progress */
function onprogress({ message = "" }) {
  run = message.match(/^run (\S+) started/)?.[1] ?? run;
  if (message.includes("sleep")) {
    cancellation.abort();
  }
}
await assert.rejects(call("run", { task: sleeping }, { signal: cancellation.signal, onprogress }));
// A cancelled call gets no answer, so this waits for the run's end.
spawnSync(yuctl, ["tail", run]);
results.push(await call("status", { run }));

await client.close();
const outcomes = results.map((result) => result.outcome);
console.log(JSON.stringify({ tools: tools.map((tool) => tool.name), outcomes, asked }));
