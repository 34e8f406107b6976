import { randomUUID } from "node:crypto";
import { resolve } from "node:path";
import { create, type DescService, type MessageInitShape } from "@bufbuild/protobuf";
import { type Client, Code, createClient } from "@connectrpc/connect";
import { Daemon, type DaemonOptions, mayRetry } from "./daemon.ts";
import { ApprovalService } from "./gen/yu/v1/approval_pb.js";
import { ChangeService } from "./gen/yu/v1/change_pb.js";
import type { Decision, Question, RunResult } from "./gen/yu/v1/event_pb.js";
import { OverviewService, type WatchOverviewResponse } from "./gen/yu/v1/overview_pb.js";
import {
  type Caller,
  CallerSchema,
  type RunOptionsSchema,
  RunService,
  type WatchResponse,
} from "./gen/yu/v1/run_pb.js";
import { type Pool, SessionService } from "./gen/yu/v1/session_pb.js";
import { StatsService } from "./gen/yu/v1/stats_pb.js";
import { type Mail, type Team, TeamService } from "./gen/yu/v1/team_pb.js";
import { Problem } from "./problem.ts";

/** An event of a run's log, or more of the reply that is being written. */
export type Item = WatchResponse["item"];

/** How a run ended, with its whole id. */
export type Result = RunResult & { run: string };

export interface SpawnOptions {
  /** Where commands start. By default this process's directory. */
  directory?: string;
  /** The agent type, or "team"; the model; limits. */
  options?: MessageInitShape<typeof RunOptionsSchema>;
  /** Files or folders that the agent is shown with its task. */
  files?: string[];
  /** The conversation to continue. */
  session?: string;
  /** Someone will answer the run's questions. Otherwise they are denied at once. */
  attended?: boolean;
}

export interface Spawned {
  run: string;
  session: string;
}

export interface WatchOptions {
  afterSeq?: bigint;
  /** Whether the run's questions should still wait for an answer after a crash of the daemon. */
  attended?: boolean;
  /** Stops the watching. The run goes on. */
  signal?: AbortSignal;
}

export interface FollowOptions extends Omit<WatchOptions, "attended"> {
  onItem?: (item: Item) => void;
  /** Answers a question, or leaves it to others. `withdrawn` fires if someone else answers first. */
  approve?: (question: Question, withdrawn: AbortSignal) => Decision | undefined | Promise<Decision | undefined>;
}

/** The daemon. It is started by the first call, and an idle client keeps no program from exiting. */
export class Yu {
  readonly #daemon: Daemon;
  readonly runs: Client<typeof RunService>;
  readonly sessions: Client<typeof SessionService>;
  readonly approvals: Client<typeof ApprovalService>;
  readonly changes: Client<typeof ChangeService>;
  readonly stats: Client<typeof StatsService>;
  readonly teams: Client<typeof TeamService>;

  constructor(options: DaemonOptions = {}) {
    this.#daemon = new Daemon(options);
    this.runs = this.service(RunService);
    this.sessions = this.service(SessionService);
    this.approvals = this.service(ApprovalService);
    this.changes = this.service(ChangeService);
    this.stats = this.service(StatsService);
    this.teams = this.service(TeamService);
  }

  /** Any service of the API, as `yu-client/v1/NAME` exports it. */
  service<S extends DescService>(service: S): Client<S> {
    return createClient(service, this.#daemon.transport);
  }

  /** What this process lends the daemon, which has no directory, environment or key of its own. */
  caller({ directory = ".", attended = false }: Pick<SpawnOptions, "directory" | "attended"> = {}): Caller {
    const variables = Object.entries(this.#daemon.env).flatMap(([name, value]) =>
      value === undefined ? [] : [[name, Buffer.from(value)]],
    );
    const environment = Object.fromEntries(variables);
    return create(CallerSchema, { directory: resolve(directory), environment, umask: process.umask(), attended });
  }

  /** Starts a run, which goes on whether or not anyone watches. */
  async spawn(task: string, { options, files, session, ...place }: SpawnOptions = {}): Promise<Spawned> {
    const request = { task, options, files, session, caller: this.caller(place), idempotencyKey: randomUUID() };
    const { started } = await this.runs.submit(request);
    if (started?.kind.case !== "started") throw lacking("run");
    return { run: started.run, session: started.kind.value.session };
  }

  /** Takes a task to its result. Here `signal` cancels the run, and the result says so. */
  async run(task: string, { signal, ...how }: SpawnOptions & FollowOptions = {}): Promise<Result> {
    signal?.throwIfAborted();
    const { run } = await this.spawn(task, { attended: how.approve !== undefined, ...how });
    const { promise: failure, reject } = Promise.withResolvers<never>();
    const cancel = () => this.runs.cancel({ run }).catch(reject);
    if (signal?.aborted) cancel();
    signal?.addEventListener("abort", cancel);
    return Promise.race([this.follow(run, how), failure]).finally(() => signal?.removeEventListener("abort", cancel));
  }

  /** Watches a run to its result, and puts its open questions to `approve`. */
  async follow(run: string, { onItem, approve, signal, afterSeq }: FollowOptions = {}): Promise<Result> {
    const failed = new AbortController();
    signal = AbortSignal.any(signal ? [signal, failed.signal] : [failed.signal]);
    let asking = new AbortController();
    let result: Result | undefined;
    try {
      for await (const item of this.watch(run, { afterSeq, signal, attended: approve !== undefined })) {
        onItem?.(item);
        if (item.case !== "event" || !endsQuestion(item.value.kind.case)) continue;
        const { kind } = item.value;
        asking.abort();
        asking = new AbortController();
        if (kind.case === "result") result = { ...kind.value, run: item.value.run };
        if (kind.case === "question" && approve) {
          this.#put(kind.value, approve, asking.signal).catch((error) => failed.abort(error));
        }
      }
    } finally {
      asking.abort();
    }
    if (!result) throw new Problem(Code.OutOfRange, `run ${run} had ended before that event`);
    return result;
  }

  /** A run's items up to its result, without gap or repeat, across broken connections and daemon restarts. */
  watch(run: string, { afterSeq = 0n, attended, signal }: WatchOptions = {}): AsyncGenerator<Item> {
    const runs = createClient(RunService, this.#daemon.direct);
    const caller = this.caller({ attended });
    return this.#daemon.persist(signal, async function* (wasBroken) {
      // A restarted daemon has no key, so the run goes on with this client's. If it cannot, its log will say so.
      if (wasBroken) await runs.resume({ run, caller, onlyAfterCrash: true }).catch(() => {});
      // Deltas have no position, so after a break they would not join those already given.
      let isJoined = !wasBroken;
      for await (const { item } of runs.watch({ run, afterSeq, deltas: true }, { signal })) {
        if (item.case === "event") [afterSeq, isJoined] = [item.value.seq, true];
        if (isJoined) yield item;
      }
    });
  }

  /** Runs, open questions and today's spending, whenever they change; `undefined` while the daemon is stopped. */
  async *overview({
    ended = 0,
    signal,
  }: {
    ended?: number;
    signal?: AbortSignal;
  } = {}): AsyncGenerator<WatchOverviewResponse | undefined> {
    const overviews = createClient(OverviewService, this.#daemon.direct);
    await this.#daemon.reach(0);
    for (let breaks = 0; ; breaks++) {
      try {
        for await (const overview of overviews.watchOverview({ ended, timeZone: this.#daemon.env.TZ }, { signal })) {
          breaks = 0;
          yield overview;
        }
      } catch (error) {
        signal?.throwIfAborted();
        if (!mayRetry(error, breaks)) throw Problem.from(error);
      }
      yield undefined;
      await this.#daemon.awaitReturn(signal);
    }
  }

  /** Makes a standing team of members, each a name with an agent type. Nothing is spent until one gets mail. */
  async createTeam(
    name: string,
    types: Record<string, string>,
    { directory, options }: Pick<SpawnOptions, "directory" | "options"> = {},
  ): Promise<Team> {
    const members = Object.entries(types).map(([name, agentType]) => ({ name, agentType }));
    const { team } = await this.teams.createTeam({ name, members, options, caller: this.caller({ directory }) });
    if (!team) throw lacking("team");
    return team;
  }

  /** Wakes a member, or "all". Answers come as later mail to "user". */
  async send(team: string, to: string, text: string): Promise<Mail> {
    const { mail } = await this.teams.sendMail({ team, to, text, caller: this.caller() });
    if (!mail) throw lacking("mail");
    return mail;
  }

  /** A team's mail until it is shut down, without gap or repeat, across broken connections and daemon restarts. */
  mail(team: string, { afterSeq = 0n, signal }: Omit<WatchOptions, "attended"> = {}): AsyncGenerator<Mail> {
    const teams = createClient(TeamService, this.#daemon.direct);
    const lent = this.caller();
    return this.#daemon.persist(signal, async function* (wasBroken) {
      // A restarted daemon has no key, so the members go on with this client's.
      const caller = wasBroken ? lent : undefined;
      for await (const { mail } of teams.watchMail({ team, afterSeq, follow: true, caller }, { signal })) {
        if (!mail) continue;
        afterSeq = mail.seq;
        yield mail;
      }
    });
  }

  /** Each project's cached prefix, with its hits and misses. */
  async pools(): Promise<Pool[]> {
    const pools: Pool[] = [];
    let pageToken = "";
    do {
      const page = await this.sessions.listPools({ pageToken });
      pools.push(...page.pools);
      pageToken = page.nextPageToken;
    } while (pageToken);
    return pools;
  }

  async #put(question: Question, approve: NonNullable<FollowOptions["approve"]>, withdrawn: AbortSignal) {
    const { id } = question;
    // A log that is replayed holds questions that were answered long ago.
    const { approvals } = await this.approvals.listApprovals({});
    if (withdrawn.aborted || !approvals.some((open) => open.question?.id === id)) return;
    const decision = await approve(question, withdrawn);
    if (decision === undefined || withdrawn.aborted) return;
    await this.approvals.decide({ id, decision }).catch((problem: Problem) => {
      // Someone else answered first, and the log will say how.
      if (problem.code !== Code.NotFound) throw problem;
    });
  }
}

/** A run's agents ask one at a time, so each of these closes whatever question was open. */
export function endsQuestion(kind: string | undefined): boolean {
  return kind === "question" || kind === "answer" || kind === "resumed" || kind === "result";
}

function lacking(part: string): Problem {
  return new Problem(Code.Internal, `the daemon's answer has no ${part}`);
}
