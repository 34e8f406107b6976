import { commands, type ExtensionContext, workspace } from "vscode";
import { Yu } from "yu-client";
import { Board } from "./board.ts";
import { Changes } from "./changes.ts";
import { Findings } from "./findings.ts";
import { complain } from "./messages.ts";
import { RunList } from "./run-list.ts";
import { showStatus } from "./status.ts";
import { type Target, targetRun } from "./target.ts";
import { Tasks } from "./tasks.ts";
import { Transcripts } from "./transcripts.ts";

export function activate({ subscriptions }: ExtensionContext): void {
  // The editor sets it for its own helpers. In a run's commands it would break any project that uses Electron.
  const env = { ...process.env, ELECTRON_RUN_AS_NODE: undefined };
  const yu = new Yu({ env, yuctl: workspace.getConfiguration("yu").get("path") });
  const board = new Board(yu);
  const findings = new Findings();
  const transcripts = new Transcripts(yu, board, findings);
  const changes = new Changes(yu, board);
  const tasks = new Tasks(yu, transcripts);
  subscriptions.push(board, findings, transcripts, changes, tasks, new RunList(board, changes), showStatus(board));

  const onRun = (act: (run: string) => Promise<unknown>) => async (target?: Target) => {
    const run = await targetRun(board, target);
    if (run) await act(run);
  };
  const handlers: Record<string, (...args: never[]) => unknown> = {
    task: () => tasks.ask(),
    review: () => tasks.review(),
    reviewChanges: () => tasks.reviewChanges(),
    clearFindings: () => findings.clear(),
    show: onRun((run) => transcripts.show(run)),
    followUp: onRun((run) => tasks.followUp(board.find(run))),
    cancel: onRun((run) => yu.runs.cancel({ run })),
    resume: onRun((run) => tasks.resume(run)),
    diff: onRun((run) => changes.show(run)),
    undo: onRun((run) => tasks.undo(run)),
    decide: (id: string, decision: number) => yu.approvals.decide({ id, decision }),
  };
  for (const [name, handler] of Object.entries(handlers)) {
    // VS Code would show an error itself, and make links of what is in its message.
    const guarded = async (...args: never[]) => {
      board.connect();
      await Promise.resolve()
        .then(() => handler(...args))
        .catch(complain);
    };
    subscriptions.push(commands.registerCommand(`yu.${name}`, guarded));
  }
  board.connect();
}
