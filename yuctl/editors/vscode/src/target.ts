/** What a command acts on. */

import { realpathSync } from "node:fs";
import { Uri, window } from "vscode";
import { stateOf, visible } from "yu-client";
import type { Board } from "./board.ts";

export const TRANSCRIPT_SCHEME = "yu-run";

/** A row of the list, or the document whose title bar has the button. */
export type Target = { run: string } | Uri;

/** The run whose view this is. */
export function runOf(uri: Uri | undefined): string | undefined {
  return uri?.scheme === TRANSCRIPT_SCHEME ? uri.authority : undefined;
}

/** The run that was clicked, else the one being read, else one that the user picks. */
export async function targetRun(board: Board, target?: Target): Promise<string | undefined> {
  if (target) return target instanceof Uri ? runOf(target) : target.run;
  const items = board.runs.map((run) => ({ label: visible(run.title), description: stateOf(run), run: run.run }));
  return (
    runOf(window.activeTextEditor?.document.uri) ??
    (await window.showQuickPick(items, { placeHolder: "Which run?" }))?.run
  );
}

/** The daemon knows folders by their real paths. */
export function realPath(path: string): string {
  try {
    return realpathSync(path);
  } catch {
    return path;
  }
}
