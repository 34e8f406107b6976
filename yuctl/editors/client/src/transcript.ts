import {
  ChangeKind,
  CheckStatus,
  Decision,
  type Event,
  type FileChange,
  NoticeKind,
  Outcome,
  type Question,
  type RunResult,
} from "./gen/yu/v1/event_pb.js";
import { ModuleState, TeamPhase } from "./gen/yu/v1/phase_pb.js";
import { headline, outcomeOf, spending, visible } from "./text.ts";
import { endsQuestion, type Item } from "./yu.ts";

const DIFF_LINES = 24;
const EXCERPT_LINES = 8;

export type Tone = "title" | "plain" | "dim" | "good" | "warn" | "bad";

/** One line of harmless text. */
export interface Line {
  text: string;
  tone: Tone;
}

/** A run as a person reads it: items in, lines out. */
export class Transcript {
  /** The question that waits, and the number of the line after it. */
  open?: { question: Question; end: number };
  readonly #lines: Line[] = [];
  /** The reply that is being written. */
  #draft = "";
  #lastReply = "";
  /** Of the calls that have no result yet, by agent and call id. */
  readonly #subjects = new Map<string, string>();

  add(item: Item): void {
    if (item.case === "delta") this.#draft += item.value.text;
    if (item.case !== "event") return;
    const { agent, kind } = item.value;
    this.#draft = "";
    const margin = agent ? `  ${visible(agent)} │ ` : "";
    for (const { text, tone } of this.#describe(item.value)) {
      if (text || this.#lines.at(-1)?.text) this.#lines.push({ text: margin + text, tone });
    }
    if (endsQuestion(kind.case)) {
      this.open = kind.case === "question" ? { question: kind.value, end: this.#lines.length } : undefined;
    }
  }

  /** All the lines or the `last` few, with what is under way at their end. */
  lines(last = Number.POSITIVE_INFINITY): Line[] {
    const calls = this.open ? [] : [...this.#subjects.values()].flatMap((subject) => lines(`… ${subject}`, "dim"));
    const gap = this.#lines.at(-1)?.text ? lines("") : [];
    const draft = this.#draft.trim() ? [...gap, ...lines(this.#draft.trim())] : [];
    return [...this.#lines.slice(-last), ...calls, ...draft].slice(-last);
  }

  #describe({ run, agent, kind }: Event): Line[] {
    switch (kind.case) {
      case "started": {
        const { task, model, effort } = kind.value;
        return [
          ...lines(`› ${headline(task)}`, "title"),
          ...lines(`  ${facts(`run ${run}`, model, effort)}`, "dim"),
          ...lines(""),
        ];
      }
      case "resumed":
        this.#subjects.clear();
        return paragraph(lines("› Resumed", "title"));
      case "steered":
        return paragraph(lines(`› ${headline(kind.value.text)}`, "title"));
      case "held":
        return lines(`· Held for the off-peak hours: starts ${kind.value.until}.`, "dim");
      case "agentStarted":
        return lines(`› ${kind.value.agentType} ${headline(kind.value.task)}`, "title");
      case "agentEnded":
        return lines(`${kind.value.ok ? "✓" : "✗"} ${headline(kind.value.summary)}`, kind.value.ok ? "good" : "bad");
      case "teamMoved": {
        const { phase, detail } = kind.value;
        if (phase === TeamPhase.APPLIED) return [];
        return lines(`◆ ${facts(TeamPhase[phase]?.toLowerCase() ?? "", headline(detail))}`, "title");
      }
      case "moduleMoved": {
        // A move without a reason is seen from the agent that starts next.
        const { state, detail } = kind.value;
        return detail ? lines(`◇ ${facts(ModuleState[state]?.toLowerCase() ?? "", detail)}`, "warn") : [];
      }
      case "reply":
        // A sub-agent's words are for its parent, and the result gives a report in words.
        if (agent || kind.value.isReport) return [];
        this.#lastReply = kind.value.text.trim();
        return paragraph(lines(this.#lastReply));
      case "toolCall":
        this.#subjects.set(`${agent} ${kind.value.id}`, `${kind.value.tool} ${headline(kind.value.subject)}`);
        return [];
      case "toolResult": {
        const { id, tool, ok, summary, excerpt } = kind.value;
        const call = facts(this.#subjects.get(`${agent} ${id}`) ?? tool, summary);
        this.#subjects.delete(`${agent} ${id}`);
        return ok ? lines(`• ${call}`, "dim") : [...lines(`✗ ${call}`, "bad"), ...details(excerpt)];
      }
      case "fileChange":
        return change(kind.value, DIFF_LINES);
      case "retry":
        return lines(`↻ Retry ${kind.value.attempt}: ${kind.value.cause}`, "warn");
      case "notice":
        return kind.value.level === NoticeKind.WARNING
          ? lines(`! ${kind.value.text}`, "warn")
          : lines(`· ${kind.value.text}`, "dim");
      case "question":
        return questionLines(kind.value);
      case "answer":
        return kind.value.decision === Decision.DENIED ? lines("  Denied.", "warn") : lines("  Allowed.", "good");
      case "check": {
        const { command, status, summary, excerpt } = kind.value;
        if (status === CheckStatus.PASSED) return lines(`✓ check ${facts(command, "passed")}`, "good");
        const [mark, tone] = status === CheckStatus.FAILED ? (["✗", "bad"] as const) : (["?", "warn"] as const);
        return [...lines(`${mark} check ${facts(command, summary)}`, tone), ...details(excerpt)];
      }
      case "result": {
        this.#subjects.clear();
        const summary = kind.value.summary.trim();
        return [...paragraph(lines(summary === this.#lastReply ? "" : summary)), ...resultLines(kind.value)];
      }
      default:
        // Not worth a line, or of a kind that only a newer daemon knows.
        return [];
    }
  }
}

/** Nothing in it is cut short: the user must see all that they approve. */
export function questionLines({ permissions, command, prefixes, changes, editableFile }: Question): Line[] {
  return [
    ...lines(`? Allow ${permissions.join(", ")}?`, "warn"),
    ...indented(lines(command)),
    ...changes.flatMap((each) => change(each, Number.POSITIVE_INFINITY)),
    ...(prefixes.length > 0 ? lines(`  prefix: ${prefixes.join(", ")}`, "dim") : []),
    ...(editableFile ? lines(`  You may first edit ${editableFile}`, "dim") : []),
  ];
}

/** How a run ended, without its answer. */
export function resultLines({ outcome, usage, files, cause, notes, hint }: RunResult): Line[] {
  const looks: Partial<Record<Outcome, [string, Tone]>> = {
    [Outcome.UNVERIFIED]: ["!", "warn"],
    [Outcome.FAILED]: ["✗", "bad"],
    [Outcome.CANCELLED]: ["■", "warn"],
    [Outcome.VERIFIED]: ["✓", "good"],
    [Outcome.ANSWERED]: ["✓", "good"],
    [Outcome.DONE]: ["✓", "good"],
  };
  const [mark, tone] = looks[outcome] ?? ["?", "dim"];
  const fields = { files: files.join(", "), cause, note: notes.join(" "), hint };
  return [
    ...lines(`${mark} ${facts(outcomeOf(outcome), ...spending(usage))}`, tone),
    ...Object.entries(fields).flatMap(([name, value]) => (value ? lines(`  ${name}: ${value}`) : [])),
  ];
}

function change({ path, change, diff, added, removed }: FileChange, most: number): Line[] {
  const verb = change === ChangeKind.CREATED ? "created" : change === ChangeKind.DELETED ? "deleted" : "changed";
  const tones: Record<string, Tone> = { "+": "good", "-": "bad" };
  const hunks = diff ? lines(diff.replace(/\n$/, "")) : [];
  const shown = hunks.slice(0, most).map(({ text }) => ({ text, tone: tones[text.charAt(0)] ?? "dim" }));
  return [
    ...lines(`  ${verb} ${path} +${added} -${removed}`),
    ...indented(hunks.length > most ? [...shown, ...lines("…", "dim")] : shown),
  ];
}

function details(excerpt: string): Line[] {
  return indented(
    lines(excerpt, "dim")
      .filter((line) => line.text.trim())
      .slice(-EXCERPT_LINES),
  );
}

function lines(text: string, tone: Tone = "plain"): Line[] {
  return visible(text)
    .split("\n")
    .map((text) => ({ text, tone }));
}

function indented(lines: Line[]): Line[] {
  return lines.map(({ text, tone }) => ({ text: `    ${text}`, tone }));
}

function paragraph(body: Line[]): Line[] {
  return body.some((line) => line.text) ? [...lines(""), ...body, ...lines("")] : [];
}

function facts(...facts: string[]): string {
  return facts.filter(Boolean).join(" · ");
}
