import {
  CodeLens,
  type CodeLensProvider,
  DecorationRangeBehavior,
  Disposable,
  EventEmitter,
  languages,
  Range,
  type TextDocument,
  type TextDocumentContentProvider,
  type TextEditor,
  ThemeColor,
  Uri,
  ViewColumn,
  window,
  workspace,
} from "vscode";
import { choices, Decision, type Item, isActive, type Line, type Tone, Transcript, type Yu } from "yu-client";
import type { Board } from "./board.ts";
import type { Findings } from "./findings.ts";
import { complain } from "./messages.ts";
import { runOf, TRANSCRIPT_SCHEME } from "./target.ts";

const FRAME_MS = 80;
/** How far from the end still counts as being there. */
const SLACK_LINES = 3;
const COLOURS: Partial<Record<Tone, string>> = {
  title: "textLink.foreground",
  dim: "descriptionForeground",
  good: "gitDecoration.addedResourceForeground",
  warn: "list.warningForeground",
  bad: "errorForeground",
};

export function transcriptUri(run: string): Uri {
  return Uri.from({ scheme: TRANSCRIPT_SCHEME, authority: run, path: `/${run}.yu-run` });
}

interface View {
  transcript: Transcript;
  /** What the document was last given. */
  lines: Line[];
  /** The number of its last line. */
  end: number;
  seq: bigint;
  workspace: string;
  watching?: AbortController;
  frame?: NodeJS.Timeout;
}

/** Each run as a read-only document that grows. Being plain text, nothing in it can act. */
export class Transcripts implements TextDocumentContentProvider, CodeLensProvider {
  readonly #yu: Yu;
  readonly #findings: Findings;
  readonly #views = new Map<string, View>();
  readonly #changed = new EventEmitter<Uri>();
  readonly onDidChange = this.#changed.event;
  readonly #lensesChanged = new EventEmitter<void>();
  readonly onDidChangeCodeLenses = this.#lensesChanged.event;
  readonly #styles = Object.entries(COLOURS).map(([tone, colour]) => {
    const fontWeight = tone === "title" ? "bold" : undefined;
    const style = { color: new ThemeColor(colour), fontWeight, rangeBehavior: DecorationRangeBehavior.ClosedClosed };
    return { tone, type: window.createTextEditorDecorationType(style) };
  });
  readonly #held: Disposable;

  constructor(yu: Yu, board: Board, findings: Findings) {
    [this.#yu, this.#findings] = [yu, findings];
    this.#held = Disposable.from(
      ...this.#styles.map(({ type }) => type),
      workspace.registerTextDocumentContentProvider(TRANSCRIPT_SCHEME, this),
      languages.registerCodeLensProvider({ scheme: TRANSCRIPT_SCHEME }, this),
      workspace.onDidOpenTextDocument(({ uri }) => this.#open(runOf(uri))),
      workspace.onDidChangeTextDocument(({ document }) => this.#grown(document)),
      workspace.onDidCloseTextDocument(({ uri }) => this.#forget(runOf(uri))),
      window.onDidChangeVisibleTextEditors((editors) => {
        for (const editor of editors) this.#paint(editor);
      }),
      // A run that had ended may be resumed from anywhere.
      board.onDidChange(() => {
        for (const { run } of board.runs.filter(isActive)) this.#watch(run);
      }),
    );
  }

  async show(run: string): Promise<void> {
    const beside = window.visibleTextEditors.find(({ document }) => runOf(document.uri))?.viewColumn;
    const viewColumn = beside ?? (window.activeTextEditor ? ViewColumn.Beside : ViewColumn.Active);
    await window.showTextDocument(transcriptUri(run), { viewColumn, preview: true });
    this.#watch(run);
  }

  provideTextDocumentContent({ authority: run }: Uri): string {
    const view = this.#views.get(run);
    if (!view) return "";
    view.lines = view.transcript.lines();
    return view.lines.map(({ text }) => `${text}\n`).join("");
  }

  /** The answers, under the question. Their place comes from the log, so no reply can imitate them. */
  provideCodeLenses({ uri, lineCount }: TextDocument): CodeLens[] {
    const view = this.#views.get(uri.authority);
    const { question, end } = view?.transcript.open ?? {};
    if (!question || end === undefined || end >= lineCount) return [];
    return choices(question).map(([label, decision]) => {
      const title = `$(${decision === Decision.DENIED ? "close" : "check"}) ${label}`;
      const action = { title, command: "yu.decide", arguments: [question.id, decision] };
      return new CodeLens(new Range(end, 0, end, 0), action);
    });
  }

  dispose(): void {
    for (const run of this.#views.keys()) this.#forget(run);
    this.#held.dispose();
  }

  /** Not before its document is open, because until then VS Code drops the news that it has changed. */
  #open(run: string | undefined): void {
    if (!run) return;
    this.#views.set(run, { transcript: new Transcript(), lines: [], end: 0, seq: 0n, workspace: "" });
    this.#watch(run);
  }

  /** Follows a run that has a view from where that has got to, unless it is being followed. */
  async #watch(run: string): Promise<void> {
    const view = this.#views.get(run);
    if (!view || view.watching) return;
    view.watching = new AbortController();
    const { signal } = view.watching;
    try {
      for await (const item of this.#yu.watch(run, { afterSeq: view.seq, attended: true, signal }))
        this.#add(run, view, item);
    } catch (error) {
      if (!signal.aborted) complain(error);
    }
    view.watching = undefined;
  }

  #add(run: string, view: View, item: Item): void {
    view.transcript.add(item);
    view.frame ??= setTimeout(() => {
      view.frame = undefined;
      this.#changed.fire(transcriptUri(run));
    }, FRAME_MS);
    if (item.case !== "event") return;
    const { seq, kind } = item.value;
    view.seq = seq;
    if (kind.case === "started") view.workspace = kind.value.workspace;
    if (kind.case === "result") this.#findings.show(view.workspace, kind.value);
  }

  /** Keeps the end in sight, unless the user has scrolled away from it. */
  #grown(document: TextDocument): void {
    const view = this.#views.get(runOf(document.uri) ?? "");
    if (!view) return;
    const end = document.lineCount - 1;
    for (const editor of window.visibleTextEditors.filter((editor) => editor.document === document)) {
      this.#paint(editor);
      if ((editor.visibleRanges.at(-1)?.end.line ?? end) >= view.end - SLACK_LINES)
        editor.revealRange(new Range(end, 0, end, 0));
    }
    view.end = end;
    this.#lensesChanged.fire();
  }

  #paint(editor: TextEditor): void {
    const lines = this.#views.get(runOf(editor.document.uri) ?? "")?.lines;
    if (!lines) return;
    for (const { tone, type } of this.#styles) {
      editor.setDecorations(
        type,
        lines.flatMap((line, row) => (line.tone === tone ? [new Range(row, 0, row, line.text.length)] : [])),
      );
    }
  }

  #forget(run = ""): void {
    this.#views.get(run)?.watching?.abort();
    this.#views.delete(run);
  }
}
