import { dirname, relative } from "node:path";
import { type TextEditor, window, workspace } from "vscode";
import { Asking, type Run, type SpawnOptions, type Yu } from "yu-client";
import type { Transcripts } from "./transcripts.ts";

/** Where a task starts, and what it is about. */
interface Subject {
  directory: string;
  /** Such as `src/a.rs, lines 3-5`. */
  place?: string;
  selected?: string;
  editor?: TextEditor;
}

/** Starts runs, and opens the view of each. */
export class Tasks {
  readonly #yu: Yu;
  readonly #transcripts: Transcripts;
  #keeping = new AbortController();
  #kept?: string;

  constructor(yu: Yu, transcripts: Transcripts) {
    [this.#yu, this.#transcripts] = [yu, transcripts];
  }

  async ask(): Promise<void> {
    const subject = await findSubject();
    if (!subject) return;
    const title = subject.place ? `Task on ${subject.place}` : "Task";
    const words = await window.showInputBox({ title, placeHolder: "What should yu do?", ignoreFocusOut: true });
    if (words?.trim()) await this.#start(await brief(words, subject), { directory: subject.directory });
  }

  async review(): Promise<void> {
    const subject = await findSubject();
    if (!subject) return;
    const task = subject.place ? await brief("Review this code.", subject) : "";
    await this.#start(task, { directory: subject.directory, options: { agent: "review" } });
  }

  async reviewChanges(): Promise<void> {
    const subject = await findSubject();
    if (subject) await this.#start("", { directory: subject.directory, options: { agent: "review" } });
  }

  async followUp({ run, session, workspace: directory }: Run): Promise<void> {
    const words = await window.showInputBox({ title: `Follow up on run ${run}`, ignoreFocusOut: true });
    if (words?.trim()) await this.#start(words, { directory, session });
  }

  async resume(run: string): Promise<void> {
    await this.#yu.runs.resume({ run, caller: this.#yu.caller({ attended: true }) });
    await this.#transcripts.show(run);
  }

  async undo(run: string): Promise<void> {
    const { started } = await this.#yu.changes.undo({ run });
    if (started) await this.#transcripts.show(started.run);
  }

  dispose(): void {
    this.#keeping.abort();
  }

  async #start(task: string, { options, ...how }: SpawnOptions): Promise<void> {
    const asking = workspace.getConfiguration("yu").get("ask") ? Asking.ALWAYS : Asking.UNSPECIFIED;
    const { run, session } = await this.#yu.spawn(task, {
      ...how,
      attended: true,
      options: { agent: options?.agent, asking },
    });
    this.#keepSandbox(session);
    await this.#transcripts.show(run);
  }

  /** What the newest conversation left running, such as a server, lasts until the next one or the window's end. */
  #keepSandbox(session: string): void {
    if (session === this.#kept) return;
    this.#keeping.abort();
    [this.#keeping, this.#kept] = [new AbortController(), session];
    const items = this.#yu.sessions.watchSession({ session, keepSandbox: true }, { signal: this.#keeping.signal });
    const hold = async () => {
      for await (const _ of items);
    };
    // The sandbox ends with the stream, and the next task gets a new one.
    hold()
      .catch(() => {})
      .finally(() => {
        if (this.#kept === session) this.#kept = undefined;
      });
  }
}

async function findSubject(): Promise<Subject | undefined> {
  const editor = window.activeTextEditor;
  if (editor?.document.uri.scheme !== "file") {
    const folders = workspace.workspaceFolders ?? [];
    if (folders.length === 0) throw new Error("no folder is open\nOpen your project's folder first.");
    const folder = folders.length === 1 ? folders[0] : await window.showWorkspaceFolderPick();
    return folder && { directory: folder.uri.fsPath };
  }
  const { document, selection } = editor;
  const directory = workspace.getWorkspaceFolder(document.uri)?.uri.fsPath ?? dirname(document.fileName);
  const path = relative(directory, document.fileName);
  if (selection.isEmpty) return { directory, place: path, editor };
  // A selection that ends at the start of a line holds nothing of that line.
  const last = selection.end.line + Math.sign(selection.end.character);
  return {
    directory,
    place: `${path}, lines ${selection.start.line + 1}-${last}`,
    selected: document.getText(selection),
    editor,
  };
}

/** Saves the file too, because the agent reads it from the disk. */
async function brief(words: string, { place, selected, editor }: Subject): Promise<string> {
  if (editor?.document.isDirty && !(await editor.document.save()))
    throw new Error(`cannot save ${editor.document.fileName}`);
  if (!place) return words;
  if (selected === undefined) return `${words}\n\nIn ${place}.`;
  let fence = "```";
  while (selected.includes(fence)) fence += fence;
  return `${words}\n\nIn ${place}:\n${fence}\n${selected.replaceAll("\r\n", "\n").replace(/\n$/, "")}\n${fence}`;
}
