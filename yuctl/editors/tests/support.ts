/** These tests are run by tests/tests/real/editors.rs, in a throw-away project with a scripted model. */

import assert from "node:assert/strict";
import { execFileSync, spawnSync } from "node:child_process";
import { copyFileSync, readFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";

/** Would open a terminal, run a script or retitle a window, if it were taken for more than text. */
export const HOSTILE = "[run](command:workbench.action.terminal.new) <img src=x onerror=alert(1)> \x1b]0;owned\x07";
export const HOSTILE_SHOWN = HOSTILE.replace("\x1b", "␛").replace("\x07", "␇");

/** Asks for the network, and prints what its own text does not hold. */
export const ONLINE = "Run this online: echo fetched-$((6*7))";

/** What `yuctl` prints under `--json`. */
export function yuctl<T = Record<string, unknown>>(...words: string[]): T[] {
  const { stdout } = spawnSync("yuctl", ["--json", ...words], { encoding: "utf8" });
  return stdout.split("\n").flatMap((line) => (line ? [JSON.parse(line)] : []));
}

/** Starts a run as from another terminal. */
export function detach(task: string): string {
  return String(yuctl("run", "--detach", task)[0]?.run);
}

/** Kills the project's own daemon. */
export function crash(): void {
  process.kill(Number(yuctl("daemon", "status")[0]?.pid), "SIGKILL");
}

export function locate(program: string): string {
  return execFileSync("sh", ["-c", 'command -v "$0"', program], { encoding: "utf8" }).trim();
}

/** A `yuctl` that has no `yud` to start, and its environment. */
export function halfInstalled(): { command: string; env: Record<string, string> } {
  const command = join(homedir(), "yuctl");
  copyFileSync(locate("yuctl"), command);
  return { command, env: { HOME: homedir(), YU_HOME: join(homedir(), "unused"), PATH: homedir() } };
}

export function greeting(): string | undefined {
  return readFileSync("greet.sh", "utf8").match(/echo "(\w+)/)?.[1];
}

export function restoreProject(): void {
  execFileSync("git", ["checkout", "--quiet", "."]);
}

export function newestRun(): { run: string; outcome?: string } {
  return yuctl<{ run: string }>("ps", "--all").at(-1) ?? assert.fail("there is no run");
}
