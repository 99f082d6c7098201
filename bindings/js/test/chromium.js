import { execFileSync } from "node:child_process";

import { chromium } from "playwright-core";

export function launchChromium() {
  const executablePath = process.env.CHROMIUM ?? execFileSync("sh", ["-c", "command -v chromium"]).toString().trim();
  return chromium.launch({ executablePath, args: ["--disable-quic", "--disable-background-networking"] });
}
