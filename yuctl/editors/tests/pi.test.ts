import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { on, once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { after, test } from "node:test";
import { crash, detach, greeting, HOSTILE, HOSTILE_SHOWN, ONLINE, restoreProject, yuctl } from "./support.ts";

/** The fields of Pi's records that are looked at. */
interface Record {
  type: string;
  id?: string;
  method?: string;
  title?: string;
  options?: string[];
  statusText?: string;
  widgetLines?: string[];
  message?: string | { customType?: string; content: unknown };
  result?: { content: { text: string }[] };
  isError?: boolean;
}

const env = { ...process.env, PI_OFFLINE: "1", PI_SKIP_VERSION_CHECK: "1", PI_TELEMETRY: "0" };
const model = ["--model", "deepseek/deepseek-flash", "--no-session"];
const settings = join(homedir(), ".pi/agent");
mkdirSync(settings, { recursive: true });
writeFileSync(
  join(settings, "models.json"),
  JSON.stringify({ providers: { deepseek: { baseUrl: process.env.DEEPSEEK_BASE_URL } } }),
);
execFileSync("pi", ["install", join(import.meta.dirname, "../pi")], { env });

const pi = spawn("pi", ["--mode", "rpc", ...model], { env, stdio: ["pipe", "pipe", "inherit"] });
const output = on(createInterface(pi.stdout), "line", { close: ["close"] });
let status = "";
after(async () => {
  pi.stdin.end();
  await once(pi, "exit");
});

function send(record: object): void {
  pi.stdin.write(`${JSON.stringify(record)}\n`);
}

function type(message: string): void {
  send({ type: "prompt", message });
}

async function next(wanted: (record: Record) => unknown): Promise<Record> {
  for (;;) {
    const [line] = (await output.next()).value ?? assert.fail("Pi has exited");
    const record: Record = JSON.parse(line);
    assert.notEqual(record.type, "extension_error", line);
    assert.doesNotMatch(line, /"errorMessage":"4\d\d/, "the API has refused a request of Pi's");
    if (record.method === "setStatus") status = record.statusText ?? "";
    if (wanted(record)) return record;
  }
}

async function untilStatus(pattern: RegExp): Promise<void> {
  if (!pattern.test(status)) await next(() => pattern.test(status));
}

/** What a slash command added to the conversation. */
async function report(): Promise<string> {
  const isOurs = ({ type, message }: Record) =>
    type === "message_end" && typeof message === "object" && message.customType === "yu";
  return ((await next(isOurs)).message as { content: string }).content;
}

function delegate(task: string, agent?: string): void {
  type(`Delegate to yu: ${JSON.stringify({ task, agent })}`);
}

async function toolResult(): Promise<[isError: boolean | undefined, text: string]> {
  const { isError, result } = await next(({ type }) => type === "tool_execution_end");
  await next(({ type }) => type === "agent_settled");
  return [isError, result?.content[0]?.text ?? ""];
}

const question = () => next(({ method }) => method === "select");
const answer = ({ id }: Record, value: string) => send({ type: "extension_ui_response", id, value });

test("Pi's model hands over a task, and the status line gives runs and the cache hit rate", async () => {
  await untilStatus(/^yu: 0 running$/);
  delegate("Fix the greeting.");
  const [isError, text] = await toolResult();
  assert.deepEqual([isError, greeting()], [false, "Hello"]);
  assert.match(text, /It now says Hello\.\n\n✓ verified · \$.*\n {2}files: greet\.sh\n/);
  await untilStatus(/^yu: 0 running · \$0\.\d+ · [1-9]\d*% cached$/);
});

test("the user approves what the delegated agent asks, and sees all of it as text", async () => {
  delegate(`${ONLINE} # ${HOSTILE}`);
  const asked = await question();
  assert.equal(asked.title, `yu ? Allow network?\n    echo fetched-$((6*7)) # ${HOSTILE_SHOWN}`);
  await untilStatus(/^yu: 1 running · 1 waiting/);
  answer(asked, "Allow once");
  assert.match((await toolResult())[1], /fetched-42/);
});

test("aborting Pi's turn cancels the run", async () => {
  delegate("Think for ever.");
  await next((record) => record.type === "tool_execution_update" && JSON.stringify(record).includes("Let me think"));
  send({ type: "abort" });
  const [isError, text] = await toolResult();
  assert.deepEqual([isError, text.split(/\s/, 2), yuctl("ps")], [true, ["■", "cancelled"], []]);
});

test("slash commands dispatch to a routed agent and to a named one", async () => {
  restoreProject();
  type("/yu Fix the greeting.");
  assert.match(await report(), /^yu › Fix the greeting\.\n.*✓ verified/s);
  type("/yu-agent review");
  assert.match(await report(), /^greet\.sh:3: high: An empty name/m);
  type("/yu-agent poet Write an ode.");
  assert.match(String((await next(({ method }) => method === "notify")).message), /poet.*coding/s);
});

test("slash commands dispatch to a team run, and to a standing team", async () => {
  restoreProject();
  type("/yu-team Fix the greeting.");
  await next(({ widgetLines }) => widgetLines?.some((line) => line.startsWith("◆ coding")));
  assert.match(await report(), /✓ verified.*files: greet\.sh/s);
  restoreProject();
  yuctl("team", "create", "crew", "coder:coding");
  type("/yu-send crew coder Fix the greeting.");
  assert.match(await report(), /^yu › coder \(verified\): The greeting lacked an l/);
});

test("a run from a terminal is attached to, and cancelled", async () => {
  const run = detach("Think for ever.");
  type(`/yu-attach ${run}`);
  await next(({ widgetLines }) => widgetLines?.at(-1)?.startsWith("Let me think"));
  type("/yu-cancel");
  const asked = await question();
  answer(asked, asked.options?.[0] ?? "");
  assert.match(await report(), new RegExp(`■ cancelled.*run: ${run}$`, "s"));
});

test("a run and the status line go on after a crash of the daemon", async () => {
  type(`/yu ${ONLINE}`);
  await question();
  await untilStatus(/1 waiting/);
  crash();
  assert.match(await report(), /unknown.*✓ answered/s);
  await untilStatus(/^yu: 0 running · \$/);
});

test("without a user a request is denied, and without yu Pi is told what to install", () => {
  const print = (env: NodeJS.ProcessEnv) =>
    execFileSync("pi", ["--print", ...model, `Delegate to yu: ${JSON.stringify({ task: ONLINE })}`], {
      env,
      encoding: "utf8",
      input: "",
    });
  assert.match(print(env), /nobody is there to ask/);
  // The first folder is that of yuctl.
  assert.match(print({ ...env, PATH: process.env.PATH?.replace(/^[^:]*:/, "") }), /yuctl was not found\nInstall yu/);
});
