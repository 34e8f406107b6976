import { resolve } from "node:path";
import { Diagnostic, DiagnosticSeverity, languages, Range, Uri } from "vscode";
import { type RunResult, visible } from "yu-client";

/** The daemon has checked this shape. */
interface Finding {
  severity: keyof typeof SEVERITIES;
  file: string;
  line: number;
  message: string;
}

const SEVERITIES = {
  high: DiagnosticSeverity.Error,
  medium: DiagnosticSeverity.Warning,
  low: DiagnosticSeverity.Information,
};
/** VS Code moves a range's end back to the end of its line. */
const WHOLE_LINE = 10_000;

/** The findings of the last review that was shown, in Problems. */
export class Findings {
  readonly #collection = languages.createDiagnosticCollection("yu");

  show(workspace: string, { report }: RunResult): void {
    const { findings } = JSON.parse(report ?? "{}") as { findings?: Finding[] };
    if (!findings) return;
    this.clear();
    this.#collection.set(
      findings.map(({ severity, file, line, message }) => {
        const row = Math.max(line - 1, 0);
        const diagnostic = new Diagnostic(
          new Range(row, 0, row, WHOLE_LINE),
          visible(message) || severity,
          SEVERITIES[severity],
        );
        diagnostic.source = "yu";
        return [Uri.file(resolve(workspace, file)), [diagnostic]];
      }),
    );
  }

  clear(): void {
    this.#collection.clear();
  }

  dispose(): void {
    this.#collection.dispose();
  }
}
