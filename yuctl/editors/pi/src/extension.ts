import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Yu } from "yu-client";
import { registerCommands } from "./commands.ts";
import { showStatus } from "./status.ts";
import { registerTool } from "./tool.ts";

export default function extension(pi: ExtensionAPI): void {
  const yu = new Yu();
  // Pi loads the extension anew for each session. The runs go on without it.
  const session = new AbortController();
  pi.on("session_start", (_, { ui, hasUI }) => {
    if (hasUI) showStatus(yu, ui, session.signal);
  });
  pi.on("session_shutdown", () => session.abort());
  registerTool(pi, yu);
  registerCommands(pi, yu, session.signal);
}
