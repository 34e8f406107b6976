/** Words and figures for a person, as `yuctl` writes them. */

import { Decision, Outcome, type Question } from "./gen/yu/v1/event_pb.js";
import { type Run, RunState } from "./gen/yu/v1/run_pb.js";

const CONTROL_PICTURES = 0x2400;
/** Control characters but for tabs and line ends; Unicode's line separators, overrides and isolates. */
const STEERING = /(?![\t\n])[\p{Cc}\u2028-\u202e\u2066-\u2069]/gu;

/** Shows as a symbol each character that could steer a terminal or reorder a line. */
export function visible(text: string): string {
  return text.replaceAll("\r\n", "\n").replace(STEERING, (character) => {
    const code = character.charCodeAt(0);
    return code < 0x20 ? String.fromCharCode(CONTROL_PICTURES + code) : `\\u{${code.toString(16)}}`;
  });
}

export function headline(text: string): string {
  const [first = "", more] = text.trim().split("\n", 2);
  return more === undefined ? first : `${first} …`;
}

export function dollars(usd: number): string {
  return usd > 0 && usd < 0.00005 ? "<$0.0001" : `$${usd.toFixed(usd < 1 ? 4 : 2)}`;
}

/** The cost, and the share of input that was read from the cache. Nothing before the first reply. */
export function spending(
  { hit, miss, usd }: { hit: bigint; miss: bigint; usd: number } = { hit: 0n, miss: 0n, usd: 0 },
): string[] {
  return hit + miss === 0n ? [] : [dollars(usd), `${(hit * 100n) / (hit + miss)}% cached`];
}

export function outcomeOf(outcome: Outcome): string {
  return (outcome && Outcome[outcome]?.toLowerCase()) || "ended";
}

/** Where a run stands, or how it ended, in a word. */
export function stateOf(run: Run): string {
  return run.state === RunState.ENDED ? outcomeOf(run.outcome) : (RunState[run.state]?.toLowerCase() ?? "active");
}

/** Whether the daemon is taking it to its end. A parked run waits to be resumed. */
export function isActive(run: Run): boolean {
  return run.state !== RunState.ENDED && run.state !== RunState.PARKED;
}

/** What a question can be answered with. The labels hold none of the model's words. */
export function choices(question: Question): [label: string, decision: Decision][] {
  const always: [string, Decision][] =
    question.prefixes.length > 0 ? [["Always allow this prefix", Decision.PREFIX]] : [];
  return [
    ["Allow once", Decision.ONCE],
    ["Allow for this session", Decision.SESSION],
    ...always,
    ["Deny", Decision.DENIED],
  ];
}
