import assert from "node:assert/strict";
import { writeFileSync } from "node:fs";
import { connect, createServer } from "node:net";
import { homedir } from "node:os";
import { join } from "node:path";
import { test } from "node:test";
import { fromBinary } from "@bufbuild/protobuf";
import {
  Asking,
  Code,
  Decision,
  EventSchema,
  type Item,
  Outcome,
  RunState,
  TeamState,
  Transcript,
  Yu,
} from "yu-client";
import { DaemonService } from "yu-client/v1/daemon";
import { crash, detach, greeting, HOSTILE, HOSTILE_SHOWN, ONLINE, restoreProject, yuctl } from "./support.ts";

const yu = new Yu();

test("the first call starts the daemon, and a typed agent's task ends verified", async () => {
  assert.deepEqual(yuctl("daemon", "status"), []);
  const options = { agent: "coding", maxTurns: 5, timeLimitSeconds: 600 };
  const { run, outcome, files } = await yu.run("Fix the greeting.", { options, files: ["README.md"] });
  assert.deepEqual(yuctl("tail", run)[0]?.given_files, ["README.md"]);
  assert.deepEqual([outcome, files, greeting()], [Outcome.VERIFIED, ["greet.sh"], "Hello"]);
  const pools = (await yu.pools()).map(({ workspace, sessions, hit }) => [workspace, sessions, hit > 0n]);
  assert.deepEqual(pools, [[process.cwd(), 1, true]]);
});

test("a team run waits for the program to approve its plan, and shows its phases", async () => {
  restoreProject();
  const [transcript, asked] = [new Transcript(), new Set<string>()];
  const { outcome } = await yu.run("Fix the greeting.", {
    options: { agent: "team", asking: Asking.ALWAYS },
    onItem: (item) => transcript.add(item),
    approve: ({ permissions }) => asked.add(permissions.join()) && Decision.ONCE,
  });
  assert.deepEqual([outcome, greeting(), [...asked].slice(0, 2)], [Outcome.VERIFIED, "Hello", ["plan", "edit"]]);
  const phases = transcript.lines().flatMap(({ text }) => text.match(/^◆ (\w+)/)?.[1] ?? []);
  assert.deepEqual(phases, ["research", "planning", "approval", "coding", "merging", "checking", "applying"]);
});

test("a standing team is made, written to, heard across a crash, and deleted", async () => {
  restoreProject();
  const { team } = await yu.createTeam("crew", { coder: "coding" });
  const mail = yu.mail(team);
  const next = async () => {
    const { seq, from, outcome } = (await mail.next()).value;
    return [seq, from, outcome];
  };
  await yu.send("crew", "coder", "Fix the greeting.");
  assert.deepEqual(await next(), [1n, "user", Outcome.UNSPECIFIED]);
  assert.deepEqual([await next(), greeting()], [[2n, "coder", Outcome.VERIFIED], "Hello"]);
  crash();
  yuctl("team", "send", "crew", "coder", "Run this: true");
  assert.deepEqual(await next(), [3n, "user", Outcome.UNSPECIFIED]);
  assert.deepEqual(await next(), [4n, "coder", Outcome.ANSWERED]);
  await yu.teams.shutDownTeam({ team });
  await Array.fromAsync(mail);
  assert.equal((await yu.teams.deleteTeam({ team })).team?.state, TeamState.DELETED);
});

test("a question is put to the program, and denied if nobody can answer", async () => {
  assert.match((await yu.run(ONLINE, { approve: () => Decision.ONCE })).summary, /fetched-42/);
  assert.match((await yu.run(ONLINE, { approve: () => Decision.DENIED })).summary, /The user denied/);
  assert.match((await yu.run(ONLINE)).summary, /nobody is there to ask/);
});

test("a question that is answered elsewhere is withdrawn, and not asked again in a replay", async () => {
  const run = detach(ONLINE);
  const asked: AbortSignal[] = [];
  const approve = ({ id }: { id: string }, withdrawn: AbortSignal) => {
    asked.push(withdrawn);
    yuctl("approve", id);
    return Decision.DENIED;
  };
  assert.match((await yu.follow(run, { approve })).summary, /fetched-42/);
  await yu.follow(run, { approve });
  assert.deepEqual(
    asked.map(({ aborted }) => aborted),
    [true],
  );
});

test("a signal cancels a run in the middle of a streamed reply", async () => {
  const stop = new AbortController();
  const onItem = (item: Item) => item.case === "delta" && item.value.text && stop.abort();
  assert.equal((await yu.run("Think for ever.", { signal: stop.signal, onItem })).outcome, Outcome.CANCELLED);
});

test("a run goes on after a crash of the daemon, and no event is lost or repeated", async () => {
  const seen: [number, unknown][] = [];
  const onItem = (item: Item) =>
    item.case === "event" && seen.push([Number(item.value.seq), Number(item.value.timeMs)]);
  const { run, outcome, summary } = await yu.run(ONLINE, { onItem, approve: () => void crash() });
  assert.equal(outcome, Outcome.ANSWERED);
  assert.match(summary, /unknown/);
  assert.deepEqual(
    seen,
    yuctl("tail", run).map(({ seq, time_ms }) => [seq, time_ms]),
  );
});

test("a task whose acceptance is lost on the way is submitted again, and runs once", async (context) => {
  const task = "Run this: echo once";
  const { socket } = await yu.service(DaemonService).getStatus({});
  let lost = 0;
  const relay = createServer((client) => {
    const daemon = client.pipe(connect(socket));
    daemon.on("data", (bytes) => (bytes.includes(task) && lost++ === 0 ? client.destroy() : client.write(bytes)));
    client.on("error", () => {}).on("close", () => daemon.destroy());
  }).listen(join(homedir(), "relay"));
  context.after(() => relay.close());
  const finder = join(homedir(), "find-relay");
  writeFileSync(finder, `#!/bin/sh\necho '${JSON.stringify({ socket: relay.address() })}'`, { mode: 0o755 });

  const { run } = await new Yu({ yuctl: finder }).spawn(task);
  await yu.follow(run);
  assert.deepEqual([lost, yuctl("ps", "--all").filter(({ title }) => title === task).length], [2, 1]);
});

test("the overview leaves a stopped daemon alone, and goes on when it is back", async () => {
  const overviews = yu.overview();
  assert.deepEqual((await overviews.next()).value?.runs, []);
  yuctl("daemon", "stop");
  assert.deepEqual(await overviews.next(), { done: false, value: undefined });
  assert.deepEqual(yuctl("daemon", "status"), []);
  const run = detach(ONLINE);
  for await (const overview of overviews) if (overview?.runs[0]?.state === RunState.WAITING) break;
  assert.equal((await yu.runs.cancel({ run })).run?.outcome, Outcome.CANCELLED);
});

test("a call after the daemon has stopped starts another", async () => {
  yuctl("daemon", "stop");
  assert.equal((await yu.service(DaemonService).getStatus({})).pid, yuctl("daemon", "status")[0]?.pid);
});

test("a home with a path too long for a socket's address is reached", async () => {
  const daemon = new Yu({ env: { ...process.env, YU_HOME: `${process.env.YU_HOME}/${"long".repeat(40)}` } }).service(
    DaemonService,
  );
  assert.ok((await daemon.getStatus({}).finally(() => daemon.stop({}))).socket.length > 160);
});

test("a failure has its code and hint, and a missing yu says what to install", async () => {
  const unknown = { name: "Problem", code: Code.NotFound, hint: "`yuctl ps --all` lists them." };
  await assert.rejects(yu.runs.cancel({ run: "nothing" }), unknown);
  await assert.rejects(yu.follow("nothing"), unknown);
  await assert.rejects(Array.fromAsync(yu.changes.diff({ run: "nothing" })), unknown);
  await assert.rejects(new Yu({ yuctl: "no-yuctl" }).pools(), { message: /^no-yuctl was not found\nInstall yu/ });
});

test("a transcript shows control characters, and passes over a kind of event that it does not know", async () => {
  const transcript = new Transcript();
  await yu.run(`Run this: # ${HOSTILE}`, { onItem: (item) => transcript.add(item) });
  const before = transcript.lines();
  assert.deepEqual(before[0], { text: `› Run this: # ${HOSTILE_SHOWN}`, tone: "title" });
  const field999 = Uint8Array.of(0xba, 0x3e, 0);
  transcript.add({ case: "event", value: fromBinary(EventSchema, field999) });
  assert.deepEqual(transcript.lines(), before);
});
