import { relative } from "node:path";
import { commands, Disposable, StatusBarAlignment, ThemeColor, window, workspace } from "vscode";
import { dollars, isActive, type Run, spending } from "yu-client";
import type { Board } from "./board.ts";
import { realPath, runOf } from "./target.ts";

/** Keeps runs and cost in the status bar, and announces each question of this window's projects once. */
export function showStatus(board: Board): Disposable {
  const item = window.createStatusBarItem("yu", StatusBarAlignment.Right);
  item.name = "yu";
  item.command = "yu.runs.focus";
  let announced = new Set<string | undefined>();

  const listener = board.onDidChange(() => {
    const { approvals = [], today } = board.overview ?? {};
    const active = board.runs.filter(isActive).length;
    const [icon, state] = approvals.length
      ? ["question", `${approvals.length} waiting · `]
      : active
        ? ["sync~spin", `${active} running · `]
        : ["check", ""];
    item.text = board.trouble ? "$(circle-slash) yu" : `$(${icon}) yu ${state}${dollars(today?.usd ?? 0)}`;
    item.tooltip = board.trouble ?? `Today: ${spending(today).join(", ") || "nothing spent"}`;
    item.backgroundColor = approvals.length ? new ThemeColor("statusBarItem.warningBackground") : undefined;
    item.show();

    for (const { run, question } of approvals) {
      if (!announced.has(question?.id) && board.runs.some((it) => it.run === run && isOurs(it))) announce(run);
    }
    announced = new Set(approvals.map(({ question }) => question?.id));
  });
  return Disposable.from(item, listener);
}

/** A notification would cut a long command short, so the answer is given in the run's view. */
async function announce(run: string): Promise<void> {
  if (window.visibleTextEditors.some(({ document }) => runOf(document.uri) === run)) return;
  if (await window.showWarningMessage(`yu's run ${run} waits for your approval.`, "Show")) {
    await commands.executeCommand("yu.show", { run });
  }
}

function isOurs(run: Run): boolean {
  const holds = (outer: string, inner: string) => !/^\.\.(\/|$)/.test(relative(outer, inner));
  const folders = workspace.workspaceFolders?.map(({ uri }) => realPath(uri.fsPath)) ?? [];
  return folders.some((folder) => holds(folder, run.workspace) || holds(run.workspace, folder));
}
