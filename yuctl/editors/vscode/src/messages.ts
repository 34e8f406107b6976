import { window } from "vscode";
import { visible } from "yu-client";

/** Notifications make a link of `[text](command:…)`, and have no escape for it. */
export function plain(text: string): string {
  return visible(text).replaceAll("](", "] (");
}

/** Shows an error. It must not be awaited, because it lasts until the user closes it. */
export function complain(error: unknown): void {
  // Without a button it would be cut to one line, before its hint.
  window.showErrorMessage(plain(`yu: ${explain(error)}`), "Close");
}

export function explain(error: unknown): string {
  return error instanceof Error ? error.message.replace("\n", ". ") : String(error);
}
