/** VS Code with the packed extension, served on the loopback and seen through Chromium. */

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { mkdirSync, writeFileSync } from "node:fs";
import { homedir } from "node:os";
import { join } from "node:path";
import { createInterface } from "node:readline";
import { chromium, type Page } from "playwright-core";
import { locate } from "./support.ts";

/** Turns a test that would hang for ever into one that fails. */
const HANG_MS = 60_000;
const DATA = join(homedir(), "code");
export const MACHINE_SETTINGS = join(DATA, "Machine/settings.json");
const SETTINGS = {
  "chat.disableAIFeatures": true,
  "extensions.autoCheckUpdates": false,
  "extensions.autoUpdate": false,
  "git.enabled": false,
  "telemetry.telemetryLevel": "off",
  "update.mode": "none",
  "workbench.colorTheme": "Default Dark Modern",
  "workbench.enableExperiments": false,
  "workbench.reduceMotion": "on",
  "workbench.secondarySideBar.defaultVisibility": "hidden",
  "workbench.startupEditor": "none",
};

export async function openCode(): Promise<{ page: Page; close: () => Promise<void> }> {
  mkdirSync(join(DATA, "User"), { recursive: true });
  writeFileSync(join(DATA, "User/settings.json"), JSON.stringify(SETTINGS));
  // VS Code takes its extensions' environment from a login shell.
  writeFileSync(join(homedir(), ".profile"), `PATH='${process.env.PATH}'`);
  const env = { ...process.env, EXTENSIONS_GALLERY: "{}" };
  const flags = ["--user-data-dir", DATA, "--disable-telemetry", "--disable-update-check"];
  execFileSync("code-server", [...flags, "--install-extension", join(import.meta.dirname, "../vscode/yu.vsix")], {
    env,
  });

  const serving = ["--bind-addr", "127.0.0.1:0", "--disable-workspace-trust", "--disable-proxy"];
  const password = crypto.randomUUID();
  const server = spawn("code-server", [...flags, ...serving], {
    env: { ...env, PASSWORD: password },
    detached: true,
    stdio: ["ignore", "pipe", "ignore"],
  });
  const stop = () => process.kill(-Number(server.pid), "SIGKILL");
  process.once("exit", stop);
  let address: string | undefined;
  for await (const line of createInterface(server.stdout)) {
    address = line.match(/HTTP server listening on (\S+)/)?.[1];
    if (address) break;
  }
  assert.ok(address, "code-server did not start");
  server.stdout.resume();

  const browser = await chromium.launch({
    executablePath: locate("chromium"),
    args: ["--host-resolver-rules=MAP * ~NOTFOUND, EXCLUDE 127.0.0.1"],
  });
  const page = await browser.newPage({ viewport: { width: 1280, height: 640 } });
  page.setDefaultTimeout(HANG_MS);
  await page.request.post(`${address}login`, { form: { password } });
  await page.goto(`${address}?folder=${encodeURIComponent(process.cwd())}`);

  const close = async () => {
    await browser.close();
    process.off("exit", stop);
    stop();
    await once(server, "exit");
  };
  return { page, close };
}
