import type { ExtensionAPI, ExtensionContext } from "@earendil-works/pi-coding-agent";
import { Text } from "@earendil-works/pi-tui";
import { type Run, spending, stateOf, visible, type Yu } from "yu-client";
import { attend, explain, report } from "./text.ts";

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

  /** The result joins the conversation, so that Pi's model knows of it. */
  const follow = async (run: string, context: ExtensionContext) => {
    const widget = `yu ${run}`;
    const attending = attend(context, (progress) => context.ui.setWidget(widget, progress.split("\n")));
    const following = yu
      .follow(run, { signal, ...attending })
      .then((result) =>
        pi.sendMessage({ customType: "yu", content: report(result), display: true }, { triggerTurn: false }),
      )
      .finally(() => signal.aborted || context.ui.setWidget(widget, undefined));
    // A user can go on meanwhile. Without one, Pi would exit before the result.
    if (context.hasUI) guard(following, context);
    else await following;
  };

  const dispatch = async (agent: string | undefined, task: string, context: ExtensionContext) => {
    const { run } = await yu.spawn(task, { directory: context.cwd, options: { agent }, attended: context.hasUI });
    await follow(run, context);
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
