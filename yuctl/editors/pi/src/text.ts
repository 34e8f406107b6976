/** What Pi's user and Pi's model are shown. None of it holds a terminal escape. */

import type { ExtensionContext } from "@earendil-works/pi-coding-agent";
import {
  choices,
  Decision,
  type FollowOptions,
  type Line,
  type Mail,
  outcomeOf,
  questionLines,
  type Result,
  resultLines,
  Transcript,
  visible,
} from "yu-client";

const PROGRESS_LINES = 8;

/** Shows a run's last lines as they change, and puts its questions to the user, if there is one. */
export function attend({ ui, hasUI }: ExtensionContext, show: (progress: string) => void): FollowOptions {
  const transcript = new Transcript();
  const onItem: FollowOptions["onItem"] = (item) => {
    transcript.add(item);
    show(join(transcript.lines(PROGRESS_LINES)));
  };
  const approve: FollowOptions["approve"] = async (question, signal) => {
    const offered = new Map(choices(question));
    const choice = await ui.select(`yu ${join(questionLines(question))}`, [...offered.keys()], { signal });
    return offered.get(choice ?? "") ?? Decision.DENIED;
  };
  return hasUI ? { onItem, approve } : { onItem };
}

export function report(result: Result): string {
  return `${visible(result.summary.trim())}\n\n${join(resultLines(result))}\n  run: ${result.run}`.trimStart();
}

export function letter({ from, text, outcome }: Mail): string {
  return visible(`yu › ${from}${outcome ? ` (${outcomeOf(outcome)})` : ""}: ${text.trim()}`);
}

export function explain(error: unknown): string {
  return visible(`yu: ${error instanceof Error ? error.message : error}`);
}

function join(lines: Line[]): string {
  return lines.map(({ text }) => text).join("\n");
}
