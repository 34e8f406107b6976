// An editor: node acp.mjs YUCTL TASK TASK_THAT_ASKS TASK_THAT_SLEEPS. Prints what it saw.

import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import * as acp from "@agentclientprotocol/sdk";

const [yuctl = "yuctl", ...tasks] = process.argv.slice(2);
const { initialize, session } = acp.methods.agent;
const shim = spawn(yuctl, ["acp"], { stdio: ["pipe", "pipe", "inherit"] });
const output = /** @type {ReadableStream<Uint8Array>} */ (Readable.toWeb(shim.stdout));

/** @type {acp.SessionUpdate[]} */
const updates = [];
/** @type {unknown[]} */
const asked = [];

const seen = await acp
  .client({ name: "test" })
  .onNotification(acp.methods.client.session.update, async ({ params: { sessionId, update }, agent }) => {
    updates.push(update);
    if (update.sessionUpdate === "tool_call" && update.title.includes("sleep")) {
      await agent.notify(session.cancel, { sessionId });
    }
  })
  .onRequest(acp.methods.client.session.requestPermission, ({ params }) => {
    asked.push(params.toolCall.title);
    const optionId = params.options.find((option) => option.kind === "allow_once")?.optionId ?? "";
    return { outcome: { outcome: "selected", optionId } };
  })
  .connectWith(acp.ndJsonStream(Writable.toWeb(shim.stdin), output), async (agent) => {
    await agent.request(initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
    const place = { cwd: process.cwd(), mcpServers: [] };
    const { sessionId } = await agent.request(session.new, place);
    /** @type {acp.StopReason[]} */
    const stops = [];
    for (const text of tasks) {
      const turn = await agent.request(session.prompt, { sessionId, prompt: [{ type: "text", text }] });
      stops.push(turn.stopReason);
    }
    const live = updates.splice(0);
    await agent.request(session.load, { sessionId, ...place });
    const contents = live.flatMap((one) => (one.sessionUpdate === "tool_call_update" ? (one.content ?? []) : []));
    return {
      stops,
      kinds: [...new Set(live.map((update) => update.sessionUpdate))].sort(),
      diffs: contents.flatMap((content) => (content.type === "diff" ? [[content.oldText, content.newText]] : [])),
      asked,
      replayed: updates.filter((update) => update.sessionUpdate === "user_message_chunk").length,
    };
  });

shim.stdin.end();
console.log(JSON.stringify(seen));
