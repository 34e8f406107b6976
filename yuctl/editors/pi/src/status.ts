import type { ExtensionUIContext } from "@earendil-works/pi-coding-agent";
import { isActive, spending, type WatchOverviewResponse, type Yu } from "yu-client";
import { explain } from "./text.ts";

/** Keeps the active runs, today's cost and its cache hit rate in the footer, until `signal` fires. */
export async function showStatus(yu: Yu, ui: ExtensionUIContext, signal: AbortSignal): Promise<void> {
  try {
    for await (const overview of yu.overview({ signal })) ui.setStatus("yu", `yu: ${describe(overview)}`);
  } catch (error) {
    if (!signal.aborted) ui.notify(explain(error), "warning");
  }
}

function describe(overview: WatchOverviewResponse | undefined): string {
  if (!overview) return "stopped";
  const { runs, approvals, today } = overview;
  const waiting = approvals.length > 0 ? [`${approvals.length} waiting`] : [];
  return [`${runs.filter(isActive).length} running`, ...waiting, ...spending(today)].join(" · ");
}
