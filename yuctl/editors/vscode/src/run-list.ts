import { basename } from "node:path";
import {
  commands,
  Disposable,
  ThemeColor,
  ThemeIcon,
  type TreeDataProvider,
  TreeItem,
  TreeItemCollapsibleState,
  window,
} from "vscode";
import { type FileDiff, type Run, RunState, spending, stateOf, visible } from "yu-client";
import type { Board } from "./board.ts";
import { type Changes, sides } from "./changes.ts";
import { complain } from "./messages.ts";
import { transcriptUri } from "./transcripts.ts";

const ICONS: Record<string, [id: string, colour?: string]> = {
  running: ["sync~spin"],
  waiting: ["question", "list.warningForeground"],
  parked: ["debug-pause", "list.warningForeground"],
  verified: ["pass-filled", "testing.iconPassed"],
  answered: ["comment"],
  done: ["check"],
  unverified: ["warning", "list.warningForeground"],
  failed: ["error", "list.errorForeground"],
  cancelled: ["circle-slash"],
};

type Row = Run | { run: string; file: FileDiff };

/** The live and recent runs of every terminal and editor, each with the files that it changed. */
export class RunList implements TreeDataProvider<Row> {
  readonly onDidChangeTreeData;
  readonly #board: Board;
  readonly #changes: Changes;
  readonly #held: Disposable;

  constructor(board: Board, changes: Changes) {
    [this.#board, this.#changes] = [board, changes];
    this.onDidChangeTreeData = board.onDidChange;
    const view = window.createTreeView("yu.runs", { treeDataProvider: this });
    const listener = board.onDidChange(() => {
      view.message = board.trouble;
      view.badge = { value: board.overview?.approvals.length ?? 0, tooltip: "Waiting for your approval" };
      const unfinished = board.runs.filter(({ state }) => state !== RunState.ENDED);
      commands.executeCommand(
        "setContext",
        "yu.unfinished",
        unfinished.map(({ run }) => basename(transcriptUri(run).path)),
      );
    });
    this.#held = Disposable.from(view, listener);
  }

  async getChildren(parent?: Row): Promise<Row[]> {
    if (!parent) return this.#board.runs;
    const files = await this.#changes.files(parent.run).catch(complain);
    return files?.map((file) => ({ run: parent.run, file })) ?? [];
  }

  getTreeItem(row: Row): TreeItem {
    return "file" in row ? fileItem(row.run, row.file) : runItem(row);
  }

  dispose(): void {
    this.#held.dispose();
  }
}

function runItem(run: Run): TreeItem {
  const state = stateOf(run);
  const [icon, colour] = ICONS[state] ?? ["watch"];
  const facts = [state, ...spending(run.usage), basename(run.workspace)];
  return {
    id: run.run,
    label: visible(run.title),
    description: visible(facts.join(" · ")),
    tooltip: visible([run.title, `run ${run.run} · ${facts.slice(0, -1).join(" · ")}`, run.workspace].join("\n")),
    iconPath: new ThemeIcon(icon, colour ? new ThemeColor(colour) : undefined),
    contextValue: `${run.state === RunState.ENDED ? "finished" : "unfinished"} ${state}`,
    collapsibleState: state === "answered" ? TreeItemCollapsibleState.None : TreeItemCollapsibleState.Collapsed,
    command: { command: "yu.show", title: "Show Run", arguments: [{ run: run.run }] },
  };
}

function fileItem(run: string, file: FileDiff): TreeItem {
  const path = visible(file.path);
  const item = new TreeItem(path);
  item.resourceUri = sides(run, file.path)[1];
  item.tooltip = path;
  item.description = file.omitted ? "not shown" : file.binary ? "binary" : `+${file.added} -${file.removed}`;
  if (!file.omitted && !file.binary) {
    item.command = {
      command: "vscode.diff",
      title: "Show Changes",
      arguments: [...sides(run, file.path), `${basename(path)} (run ${run})`],
    };
  }
  return item;
}
