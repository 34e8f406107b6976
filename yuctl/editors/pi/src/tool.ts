import type { ExtensionAPI } from "@earendil-works/pi-coding-agent";
import { Type } from "typebox";
import { Outcome, type Yu } from "yu-client";
import { attend, explain, report } from "./text.ts";

/** The model chooses the work. Approvals, the sandbox, the check and the budget stay the user's. */
const parameters = Type.Object({
  task: Type.String({ description: "The whole task. The agent sees none of this conversation." }),
  agent: Type.Optional(
    Type.String({
      description:
        "coding, review, plan, search, lsp or doc; team for several modules in parallel. By default yu chooses.",
    }),
  ),
});

export function registerTool(pi: ExtensionAPI, yu: Yu): void {
  pi.registerTool({
    name: "yu",
    label: "yu",
    description:
      "Hand a task in this project to one of yu's agents or to a team of them, and wait for the result. " +
      "They are cheap and sandboxed. `verified` means that the project's tests passed on the final files.",
    promptSnippet: "Hand a self-contained task to yu, which verifies its changes",
    parameters,
    // Pi's own tools are strict, and DeepSeek refuses a request in which only some are.
    constrainedSampling: { type: "json_schema", strict: "prefer" },
    async execute(_id, { task, agent }, signal, onUpdate, context) {
      const say = (text: string) => ({ content: [{ type: "text" as const, text }], details: undefined });
      try {
        const attending = attend(context, (progress) => onUpdate?.(say(progress)));
        const result = await yu.run(task, { directory: context.cwd, options: { agent }, signal, ...attending });
        return { ...say(report(result)), isError: [Outcome.FAILED, Outcome.CANCELLED].includes(result.outcome) };
      } catch (error) {
        return { ...say(explain(error)), isError: true };
      }
    },
  });
}
