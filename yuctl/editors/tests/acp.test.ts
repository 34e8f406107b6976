import assert from "node:assert/strict";
import { spawn } from "node:child_process";
import { Readable, Writable } from "node:stream";
import { after, beforeEach, test } from "node:test";
import { pathToFileURL } from "node:url";
import * as acp from "@agentclientprotocol/sdk";
import { crash, greeting, halfInstalled, newestRun, ONLINE, yuctl } from "./support.ts";

const { initialize, session } = acp.methods.agent;

let updates: acp.SessionUpdate[] = [];
let onUpdate: ((update: acp.SessionUpdate) => unknown) | undefined;
let onQuestion: (request: acp.RequestPermissionRequest) => string | Promise<string>;
beforeEach(() => {
  [updates, onUpdate] = [[], undefined];
});

const editor = acp
  .client({ name: "test" })
  .onNotification(acp.methods.client.session.update, ({ params: { update } }) => {
    updates.push(update);
    onUpdate?.(update);
  })
  .onRequest(acp.methods.client.session.requestPermission, async ({ params }) => ({
    outcome: { outcome: "selected", optionId: await onQuestion(params) },
  }));

async function open({ command, env }: { command: string; env?: NodeJS.ProcessEnv }) {
  const shim = spawn(command, ["acp"], { env, stdio: ["pipe", "pipe", "inherit"] });
  after(() => shim.stdin.end());
  const output = Readable.toWeb(shim.stdout) as ReadableStream<Uint8Array>;
  const { agent } = editor.connect(acp.ndJsonStream(Writable.toWeb(shim.stdin), output));
  await agent.request(initialize, { protocolVersion: acp.PROTOCOL_VERSION, clientCapabilities: {} });
  return agent;
}

const agent = await open({ command: "yuctl" });
const place: acp.NewSessionRequest = { cwd: process.cwd(), mcpServers: [] };
const { sessionId } = await agent.request(session.new, place);

async function prompt(text: string, ...more: acp.ContentBlock[]): Promise<acp.StopReason> {
  const request: acp.PromptRequest = { sessionId, prompt: [{ type: "text", text }, ...more] };
  return (await agent.request(session.prompt, request)).stopReason;
}

function chunks(kind: "agent_message_chunk" | "user_message_chunk"): string[] {
  return updates.flatMap((update) =>
    update.sessionUpdate === kind && update.content.type === "text" ? [update.content.text] : [],
  );
}

test("a prompt with a mention and a picture streams text, thoughts, and calls with their diffs", async () => {
  const mention = { type: "resource_link", name: "greet.sh", uri: pathToFileURL("greet.sh").href } as const;
  const data = "iVBORw0KGgoAAAANSUhEUgAAAAEAAAABCAYAAAAfFcSJAAAADUlEQVR42mNk+M9QDwADhgGAWjR9awAAAABJRU5ErkJggg==";
  assert.equal(await prompt("Fix the greeting. ", mention, { type: "image", mimeType: "image/png", data }), "end_turn");
  assert.deepEqual([newestRun().outcome, greeting()], ["verified", "Hello"]);
  assert.match(String(yuctl("tail", newestRun().run)[0]?.task), /Fix the greeting\..*greet\.sh/s);
  assert.match(chunks("agent_message_chunk").join(""), /It now says Hello\..*verified/s);
  assert.ok(updates.some(({ sessionUpdate }) => sessionUpdate === "agent_thought_chunk"));
  const contents = updates.flatMap((one) => (one.sessionUpdate === "tool_call_update" ? (one.content ?? []) : []));
  const [diff, ...others] = contents.filter((content) => content.type === "diff");
  assert.deepEqual([diff?.path, others], [`${process.cwd()}/greet.sh`, []]);
  assert.equal(diff?.oldText?.replace("Helo", "Hello"), diff?.newText);
});

test("a request for permission is granted, or refused", async () => {
  const choose = (kind: acp.PermissionOptionKind) => (request: acp.RequestPermissionRequest) => {
    assert.equal(request.toolCall.title, "echo fetched-$((6*7))");
    return request.options.find((option) => option.kind === kind)?.optionId ?? "";
  };
  for (const kind of ["allow_once", "reject_once"] as const) {
    onQuestion = choose(kind);
    await prompt(ONLINE);
  }
  assert.match(chunks("agent_message_chunk").join(""), /fetched-42.*The user denied/s);
});

test("a turn is cancelled in the middle of a command", async () => {
  onUpdate = ({ sessionUpdate }) => sessionUpdate === "tool_call" && agent.notify(session.cancel, { sessionId });
  assert.deepEqual([await prompt("Run this: sleep 600"), newestRun().outcome], ["cancelled", "cancelled"]);
});

test("a turn goes on after a crash of the daemon", async () => {
  onQuestion = () => new Promise(crash);
  assert.equal(await prompt(ONLINE), "end_turn");
  assert.match(chunks("agent_message_chunk").join(""), /^It said: .*unknown/s);
});

test("a loaded session is replayed", async () => {
  await agent.request(session.load, { sessionId, ...place });
  const openings = chunks("user_message_chunk").map((text) => text.trim().slice(0, 9));
  assert.deepEqual(openings, ["Fix the g", "Run this ", "Run this ", "Run this:", "Run this "]);
});

test("without the daemon's program, a new session says what to install", async () => {
  const lone = await open(halfInstalled());
  await assert.rejects(lone.request(session.new, place), /Install yud beside yuctl/);
});
