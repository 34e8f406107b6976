import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { headline, type Item, type Mail, type Run, spending, stateOf, visible, type Yu } from "yu-client";
import { attend, explain, letter, report } from "./text.ts";

const ENDED_RUNS = 10;

export function registerCommands(pi: ExtensionAPI, yu: Yu, signal: AbortSignal): void {
  // Pi would read the message as Markdown, and make links of it.
  pi.registerMessageRenderer("yu", ({ content }) => new Text(String(content), 1, 0));

  const register = (
    name: string,
    description: string,
    act: (words: string, context: ExtensionContext) => Promise<void>,
  ) =>
    pi.registerCommand(name, { description, handler: (words, context) => guard(act(words.trim(), context), context) });

  const guard = (work: Promise<void>, context: ExtensionContext) =>
    work.catch((error) => {
      if (signal.aborted) return;
      if (!context.hasUI) throw new Error(explain(error));
      context.ui.notify(explain(error), "error");
    });

  /** It joins the conversation, so that Pi's model knows of it. */
  const tell = (content: string) =>
    pi.sendMessage({ customType: "yu", content, display: true }, { triggerTurn: false });

  const follow = async (run: string, context: ExtensionContext) => {
    const widget = `yu ${run}`;
    const attending = attend(context, (progress) => context.ui.setWidget(widget, progress.split("\n")));
    let task = "";
    const onItem = (item: Item) => {
      if (item.case === "event" && item.value.kind.case === "started") task = item.value.kind.value.task;
      attending.onItem?.(item);
    };
    const following = yu
      .follow(run, { signal, ...attending, onItem })
      .then((result) => tell(`yu › ${visible(headline(task))}\n\n${report(result)}`))
      .finally(() => signal.aborted || context.ui.setWidget(widget, undefined));
    // A user can go on meanwhile. Without one, Pi would exit before the result.
    if (context.hasUI) guard(following, context);
    else await following;
  };

  const dispatch = async (agent: string | undefined, task: string, context: ExtensionContext) => {
    const { run } = await yu.spawn(task, { directory: context.cwd, options: { agent }, attended: context.hasUI });
    await follow(run, context);
  };

  const heardTeams = new Set<string>();
  /** A member may answer at any time, so a team that was written to is heard for the rest of the session. */
  const hear = async ({ team, seq }: Mail) => {
    if (heardTeams.has(team)) return;
    heardTeams.add(team);
    try {
      for await (const mail of yu.mail(team, { afterSeq: seq, signal })) if (mail.to === "user") tell(letter(mail));
    } finally {
      heardTeams.delete(team);
    }
  };

  const pick = async (named: string, { ui }: ExtensionContext, ended: number) => {
    if (named) return named;
    const runs = new Map((await yu.runs.listRuns({ ended })).runs.reverse().map((run) => [describe(run), run.run]));
    if (runs.size === 0) throw new Error("there is no run to choose from");
    return runs.get((await ui.select("Which run?", [...runs.keys()])) ?? "");
  };

  register("yu", "TASK: hand a task to yu", (task, context) => dispatch(undefined, task, context));
  register("yu-agent", "TYPE [TASK]: hand a task to one type of agent, such as review", (words, context) => {
    const [agent, task] = firstWord(words);
    return dispatch(agent, task, context);
  });
  register("yu-team", "TASK: have a team plan, code and review a task", (task, context) =>
    dispatch("team", task, context),
  );
  register("yu-send", "TEAM MEMBER TEXT: write to a member of a standing team, or to all", async (words, context) => {
    const [team, rest] = firstWord(words);
    const mail = await yu.send(team, ...firstWord(rest));
    context.ui.notify(visible(`yu: sent to ${mail.to}`));
    guard(hear(mail), context);
  });
  register("yu-attach", "[RUN]: follow a run, and answer its questions", async (named, context) => {
    const run = await pick(named, context, ENDED_RUNS);
    if (run) await follow(run, context);
  });
  register("yu-cancel", "[RUN]: end a run", async (named, context) => {
    const run = await pick(named, context, 0);
    const ended = run && (await yu.runs.cancel({ run })).run;
    if (ended) context.ui.notify(describe(ended));
  });
}

function describe(run: Run): string {
  return visible([run.run, stateOf(run), ...spending(run.usage), run.title].join(" · "));
}

function firstWord(words: string): [first: string, rest: string] {
  const [first = ""] = words.split(/\s/, 1);
  return [first, words.slice(first.length).trim()];
}
