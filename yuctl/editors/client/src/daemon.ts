import { execFile } from "node:child_process";
import { on } from "node:events";
import { closeSync, openSync, watch } from "node:fs";
import { connect, type Socket } from "node:net";
import { basename, dirname } from "node:path";
import { setTimeout } from "node:timers/promises";
import { promisify } from "node:util";
import { Code, ConnectError, type Transport } from "@connectrpc/connect";
import { createGrpcTransport } from "@connectrpc/connect-node";
import { Problem } from "./problem.ts";

const MAX_BREAKS = 5;
const BACKOFF_MS = 200;
const INSTALL =
  "Install yu: in a clone of its repository, run `cargo install --locked --path yuctl` and " +
  "`cargo install --locked --path yud`. Its docs/install.md has other ways.";

export interface DaemonOptions {
  /** The program that finds or starts the daemon. By default `yuctl`, on `PATH`. */
  yuctl?: string;
  /** Says where the daemon is, and is lent to runs with the key in it. By default this process's. */
  env?: NodeJS.ProcessEnv;
}

/** The way to the daemon. `yuctl` finds and starts it, so that the rules for both exist once. */
export class Daemon {
  readonly env: NodeJS.ProcessEnv;
  readonly #yuctl: string;
  #socket = "";
  #starting?: Promise<void>;

  /** Makes each call once, and starts no daemon. */
  readonly direct: Transport = {
    unary: (...call) => connection(this.#socket).unary(...call),
    stream: (...call) => connection(this.#socket).stream(...call),
  };

  /** Starts the daemon if need be, and fails with a `Problem`. */
  readonly transport: Transport = {
    unary: (method, signal, timeout, header, input, context) => {
      const call = () => this.direct.unary(method, signal, timeout, header, input, context);
      return this.#deliver(call, "idempotencyKey" in input && Boolean(input.idempotencyKey));
    },
    stream: async (method, signal, timeout, header, input, context) => {
      const requests = await Array.fromAsync(input);
      const call = () => this.direct.stream(method, signal, timeout, header, relay(requests), context);
      const response = await this.#deliver(call, false);
      return { ...response, message: relay(response.message) };
    },
  };

  constructor({ yuctl = "yuctl", env = process.env }: DaemonOptions) {
    this.#yuctl = yuctl;
    this.env = env;
  }

  /** Returns once the daemon has been found. After a connection has broken, it is looked for again. */
  async reach(breaks: number): Promise<void> {
    if (breaks === 0 && this.#socket) return;
    if (breaks > 1) await setTimeout(BACKOFF_MS * breaks);
    this.#starting ??= this.#ask("start").finally(() => {
      this.#starting = undefined;
    });
    await this.#starting;
  }

  /** Reads a stream to its end. After each break it is opened again, on a new daemon if need be. */
  async *persist<T>(
    signal: AbortSignal | undefined,
    open: (wasBroken: boolean) => AsyncIterable<T>,
  ): AsyncGenerator<T> {
    for (let breaks = 0; ; breaks++) {
      await this.reach(breaks);
      try {
        for await (const item of open(breaks > 0)) {
          breaks = 0;
          yield item;
        }
        return;
      } catch (error) {
        signal?.throwIfAborted();
        if (!mayRetry(error, breaks)) throw Problem.from(error);
      }
    }
  }

  /** Waits until someone else has started the daemon, because the user may have stopped it on purpose. */
  async awaitReturn(signal?: AbortSignal): Promise<void> {
    const folder = watch(dirname(this.#socket));
    try {
      const changes = on(folder, "change", { signal });
      await setTimeout(BACKOFF_MS, undefined, { signal });
      while (!(await this.#isRunning())) await changes.next();
    } finally {
      folder.close();
    }
  }

  #isRunning(): Promise<boolean> {
    return this.#ask("status").then(
      () => true,
      () => false,
    );
  }

  async #deliver<T>(call: () => Promise<T>, isRepeatable: boolean): Promise<T> {
    for (let breaks = 0; ; breaks++) {
      await this.reach(breaks);
      try {
        return await call();
      } catch (error) {
        if (!(isRepeatable || wasLeftUndone(error)) || !mayRetry(error, breaks)) throw Problem.from(error);
      }
    }
  }

  async #ask(verb: "start" | "status"): Promise<void> {
    try {
      const { stdout } = await promisify(execFile)(this.#yuctl, ["daemon", verb, "--json"], { env: this.env });
      this.#socket = (JSON.parse(stdout) as { socket: string }).socket;
    } catch (error) {
      const { code, stderr, message } = error as { code?: unknown; stderr?: string; message: string };
      if (code === "ENOENT") throw new Problem(Code.FailedPrecondition, `${this.#yuctl} was not found`, INSTALL);
      throw new Problem(Code.FailedPrecondition, stderr?.trim().replace(/^error: /, "") || message);
    }
  }
}

/** Whether the connection broke, and has not done so too often in a row. */
export function mayRetry(error: unknown, breaks: number): boolean {
  // The codes that a broken HTTP/2 stream is given.
  const broken = [Code.Unavailable, Code.Internal, Code.Canceled, Code.Aborted, Code.Unknown];
  return error instanceof ConnectError && broken.includes(error.code) && breaks < MAX_BREAKS;
}

/** Whether the call never reached a daemon, or one that is stopping refused it. */
function wasLeftUndone(error: unknown): boolean {
  const { code, cause } = ConnectError.from(error);
  if (cause === undefined) return code === Code.Unavailable;
  return ["open", "connect"].includes((cause as NodeJS.ErrnoException).syscall ?? "");
}

/** For one call. A kept connection might be dead unnoticed, and then nobody knows whether a call was made. */
function connection(socket: string): Transport {
  const nodeOptions = { createConnection: () => dial(socket) };
  return createGrpcTransport({ baseUrl: "http://yud", idleConnectionTimeoutMs: 1, nodeOptions });
}

/** Connects by a name that fits the 107 bytes of a socket address, however long the path is. */
function dial(socket: string): Socket {
  const folder = openSync(dirname(socket), "r");
  return connect(`/proc/self/fd/${folder}/${basename(socket)}`).once("close", () => closeSync(folder));
}

async function* relay<T>(items: Iterable<T> | AsyncIterable<T>): AsyncGenerator<T> {
  try {
    yield* items;
  } catch (error) {
    throw Problem.from(error);
  }
}
