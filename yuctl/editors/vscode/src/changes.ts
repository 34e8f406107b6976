import { commands, Disposable, EventEmitter, type TextDocumentContentProvider, Uri, window, workspace } from "vscode";
import { ChangeKind, type FileDiff, Side, type Yu } from "yu-client";
import type { Board } from "./board.ts";
import { explain, plain } from "./messages.ts";

const SCHEME = "yu-file";

/** A file as the run found it, and as the run left it. */
export function sides(run: string, path: string): [before: Uri, after: Uri] {
  const side = (side: Side) => Uri.from({ scheme: SCHEME, authority: run, path: `/${path}`, query: String(side) });
  return [side(Side.BEFORE), side(Side.AFTER)];
}

/** A run's own changes in the diff editor. Both sides come from the daemon, so later edits are not among them. */
export class Changes implements TextDocumentContentProvider {
  readonly #yu: Yu;
  readonly #changed = new EventEmitter<Uri>();
  readonly onDidChange = this.#changed.event;
  readonly #held: Disposable;

  constructor(yu: Yu, board: Board) {
    this.#yu = yu;
    let steps = new Map<string, string>();
    // The later side of a run that has moved on is read again.
    const listener = board.onDidChange(() => {
      const now = new Map(board.runs.map((run) => [run.run, `${run.state} ${run.steps}`]));
      for (const { uri } of workspace.textDocuments) {
        if (uri.scheme === SCHEME && now.get(uri.authority) !== steps.get(uri.authority) && now.has(uri.authority))
          this.#changed.fire(uri);
      }
      steps = now;
    });
    this.#held = Disposable.from(this.#changed, listener, workspace.registerTextDocumentContentProvider(SCHEME, this));
  }

  async files(run: string): Promise<FileDiff[]> {
    const files = [];
    for await (const { file } of this.#yu.changes.diff({ run })) if (file) files.push(file);
    return files;
  }

  async show(run: string): Promise<void> {
    const files = await this.files(run);
    const texts = files.filter((file) => !file.binary && !file.omitted);
    if (texts.length < files.length || files.length === 0) {
      const others = files.length - texts.length;
      window.showInformationMessage(
        others ? `Left out: ${others} binary or very large.` : "The run has changed no file.",
      );
    }
    const rows = texts.map(({ path, change }) => {
      const [before, after] = sides(run, path);
      return [
        after,
        change === ChangeKind.CREATED ? undefined : before,
        change === ChangeKind.DELETED ? undefined : after,
      ];
    });
    if (rows.length > 0) await commands.executeCommand("vscode.changes", `Changes of run ${run}`, rows);
  }

  async provideTextDocumentContent({ authority: run, path, query }: Uri): Promise<string> {
    try {
      const pieces = await Array.fromAsync(
        this.#yu.changes.readFile({ run, path: path.slice(1), side: Number(query) }),
      );
      return new TextDecoder().decode(Buffer.concat(pieces.map(({ content }) => content)));
    } catch (error) {
      throw new Error(plain(explain(error)));
    }
  }

  dispose(): void {
    this.#held.dispose();
  }
}
