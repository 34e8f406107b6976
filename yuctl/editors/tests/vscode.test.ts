import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { after, afterEach, test } from "node:test";
import { MACHINE_SETTINGS, openCode } from "./code-server.ts";
import { crash, detach, greeting, HOSTILE, newestRun, ONLINE, yuctl } from "./support.ts";

const SCREENSHOTS = join(import.meta.dirname, "dist");
mkdirSync(SCREENSHOTS, { recursive: true });

const { page, close } = await openCode();
after(close);
afterEach(({ name }) => screenshot(name));

const input = page.locator(".quick-input-box input");
const status = page.locator(".statusbar-item[id='yu.yu.yu']");
const row = (text: string | RegExp) => page.locator(".sidebar .monaco-list-row", { hasText: text }).first();
const editor = (uri: string) => page.locator(`.monaco-editor[data-uri*='${uri}']`);
const lens = (title: string) => page.locator(".codelens-decoration a", { hasText: title });

async function screenshot(name: string): Promise<void> {
  await page.screenshot({ path: join(SCREENSHOTS, `${name.replace(/\W+/g, "-")}.png`) });
}

/** Waits until a run's view shows the text. */
async function see(text: string | RegExp): Promise<void> {
  await editor("yu-run:").filter({ hasText: text }).waitFor();
}

async function command(title: string): Promise<void> {
  await page.keyboard.press("F1");
  await input.fill(`>${title}`);
  await page.locator(".quick-input-list .monaco-list-row", { hasText: title }).first().click();
}

async function give(title: string, words: string): Promise<void> {
  await page.locator(".quick-input-title", { hasText: title }).waitFor();
  await input.fill(words);
  await input.press("Enter");
}

async function press(button: string, on: string | RegExp): Promise<void> {
  await row(on).hover();
  await row(on).getByRole("button", { name: button }).click();
}

test("a task on the selection streams beside it, and its cost reaches the status bar", async () => {
  await row("greet.sh").dblclick();
  await page.locator(".activitybar").getByRole("tab", { name: "yu" }).click();
  await status.filter({ hasText: "yu $0.0000" }).waitFor();
  await editor("greet.sh").locator(".view-line", { hasText: "name=" }).click();
  for (const key of ["Home", "Shift+ArrowDown", "Shift+ArrowDown"]) await page.keyboard.press(key);
  await command("yu: Task on Selection or File");
  await give("Task on greet.sh, lines 3-4", "Fix the greeting.");
  await see("✓ verified");
  const selected = '```\nname=$\u{7b}1:-world}\necho "Helo, $name!"\n```';
  assert.equal(yuctl("tail", newestRun().run)[0]?.task, `Fix the greeting.\n\nIn greet.sh, lines 3-4:\n${selected}`);
  await editor("greet.sh").filter({ hasText: "Hello" }).waitFor();
  await status.filter({ hasText: /yu \$0\.0*[1-9]/ }).waitFor();
});

test("the run's changes open in the diff editor", async () => {
  await row("Fix the greeting.").locator(".monaco-tl-twistie").click();
  await row("+1 -1").click();
  await page.locator(".monaco-diff-editor .editor.modified", { hasText: "Hello" }).waitFor();
  await page.locator(".monaco-diff-editor", { hasText: "Helo," }).waitFor();
  await screenshot("one file");
  await press("Show Changes of Run", "Fix the greeting.");
  await page.locator(".multiDiffEditor", { hasText: /Helo,.*Hello,|Hello,.*Helo,/ }).waitFor();
});

test("a run is undone", async () => {
  await command("View: Close All Editors");
  await press("Undo Run", "Fix the greeting.");
  await see("✓ done");
  assert.equal(greeting(), "Helo");
});

test("a run from a terminal is listed and announced, and approved under its whole command", async () => {
  detach(`${ONLINE} # ${HOSTILE}`);
  await row(/Run this online.*waiting/).waitFor();
  await status.filter({ hasText: "1 waiting" }).waitFor();
  await page
    .locator(".notification-toast", { hasText: "waits for your approval" })
    .getByRole("button", { name: "Show" })
    .click();
  await see(/Allow\snetwork\?.*\[run\]\(command:workbench.*␛.*owned␇/);
  await lens("Deny").waitFor();
  await screenshot("a question");
  assert.equal(await page.locator("img[src=x], a[href^='command:workbench.action.terminal']").count(), 0);
  await lens("Allow once").click();
  await see("fetched-42");
  await lens("Deny").waitFor({ state: "hidden" });
});

test("a reply is shown as it is written, and its run is cancelled", async () => {
  await command("yu: Task on Selection or File");
  await give("Task", "Think for ever.");
  await see("Let me think about that");
  await page.locator(".editor-actions").getByRole("button", { name: "Cancel Run" }).click();
  await see("■ cancelled");
  await row(/Think for ever.*cancelled/).waitFor();
});

test("a follow-up finds what the conversation's last run left in its sandbox", async () => {
  await command("yu: Task on Selection or File");
  await give("Task", `${ONLINE} > /dev/null; echo kept-$((2+3)) > $TMPDIR/note`);
  await lens("Allow for this session").click();
  await see("✓ answered");
  await command("yu: Follow Up on Run");
  await give("Follow up", "Run this online: cat $TMPDIR/note");
  await see("kept-5");
});

test("a run and the list go on after a crash of the daemon", async () => {
  await command("yu: Task on Selection or File");
  await give("Task", `${ONLINE} # crash`);
  await lens("Deny").waitFor();
  crash();
  await see(/Allow\snetwork.*Resumed.*unknown.*✓\sanswered/);
  await row(/# crash.*answered/).waitFor();
  await lens("Deny").waitFor({ state: "hidden" });
  await page.getByText("The daemon is not running").waitFor({ state: "hidden" });
});

test("a review's findings are in Problems, as text", async () => {
  await command("yu: Review Uncommitted Changes");
  await see("Changes requested.");
  await command("View: Focus Problems");
  const problem = (text: RegExp) => page.locator(".markers-panel .monaco-list-row", { hasText: text });
  await problem(/\[Mend it\]\(command:.*<b>now<\/b>/).waitFor();
  assert.equal(await page.locator(".markers-panel :is(b, a[href])").count(), 0);
  await problem(/An empty name is greeted as the world.*Ln 3/).click();
  await editor("greet.sh").locator(".squiggly-error").waitFor();
});

test("an error's words make no link, and a missing yu says what to install", async () => {
  writeFileSync(MACHINE_SETTINGS, JSON.stringify({ "yu.path": "[yuctl](command:workbench.action.terminal.new)" }));
  await page.reload();
  await page.locator(".sidebar", { hasText: "was not found. Install yu" }).waitFor();
  await command("yu: Review Uncommitted Changes");
  const toast = page.locator(".notification-list-item-message", { hasText: "Install yu" });
  await toast.waitFor();
  assert.equal(await toast.locator("a").count(), 0);
});
