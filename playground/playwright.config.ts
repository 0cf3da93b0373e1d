import { existsSync } from "node:fs";
import { delimiter, join } from "node:path";
import { defineConfig } from "@playwright/test";

const PORT = 4174;
const onPath = (process.env.PATH ?? "")
  .split(delimiter)
  .flatMap((folder) => ["chromium", "chromium-browser"].map((name) => join(folder, name)))
  .find(existsSync);

export default defineConfig({
  testDir: "tests",
  workers: 1, // some tests time the page
  timeout: 180_000, // generous, as a busy machine is several times slower
  expect: { timeout: 60_000 },
  forbidOnly: Boolean(process.env.CI),
  reporter: "list",
  use: {
    // Served from a folder, as static hosts often do.
    baseURL: `http://localhost:${PORT}/course/`,
    viewport: { width: 1440, height: 900 },
    reducedMotion: "reduce",
    // With neither, Playwright uses the browser from `npx playwright install chromium`.
    launchOptions: { executablePath: process.env.CHROMIUM ?? onPath },
  },
  webServer: {
    command: `npm run build && npx vite preview --port ${PORT} --strictPort --base /course/`,
    port: PORT,
    timeout: 300_000,
  },
});
