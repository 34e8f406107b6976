import { EventEmitter } from "vscode";
import type { Run, WatchOverviewResponse, Yu } from "yu-client";
import { explain } from "./messages.ts";

const ENDED_RUNS = 20;

/** The daemon's latest overview, from which the list and the status bar are drawn. */
export class Board {
  overview?: WatchOverviewResponse;
  /** Why there is no overview. */
  trouble?: string;
  readonly #yu: Yu;
  readonly #changed = new EventEmitter<void>();
  readonly onDidChange = this.#changed.event;
  readonly #disposed = new AbortController();
  #following?: Promise<void>;

  constructor(yu: Yu) {
    this.#yu = yu;
  }

  /** Newest first. */
  get runs(): Run[] {
    return this.overview?.runs.toReversed() ?? [];
  }

  find(id: string): Run {
    const run = this.runs.find(({ run }) => run === id);
    if (!run) throw new Error(`run ${id} is not among the recent ones\nUse \`yuctl session\` for older ones.`);
    return run;
  }

  /** Follows the daemon, unless it is being followed. So after yu is installed, any command brings the list. */
  connect(): void {
    this.#following ??= this.#follow().catch((error) => {
      this.#following = undefined;
      if (!this.#disposed.signal.aborted) this.#set(undefined, explain(error));
    });
  }

  dispose(): void {
    this.#disposed.abort();
    this.#changed.dispose();
  }

  async #follow(): Promise<void> {
    for await (const overview of this.#yu.overview({ ended: ENDED_RUNS, signal: this.#disposed.signal })) {
      this.#set(overview, overview ? undefined : "The daemon is not running. It starts with the next task.");
    }
  }

  #set(overview: WatchOverviewResponse | undefined, trouble: string | undefined): void {
    [this.overview, this.trouble] = [overview, trouble];
    this.#changed.fire();
  }
}
