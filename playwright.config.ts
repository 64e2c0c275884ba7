import { defineConfig } from "@playwright/test";
import { chromiumLaunchOptions } from "./scripts/browsers.js";

export default defineConfig({
  testDir: "e2e",
  testMatch: "**/*.spec.ts",
  fullyParallel: true,
  workers: 2,
  forbidOnly: true,
  reporter: "list",
  // Limits that only catch hangs: speed is for the benchmarks to judge.
  timeout: 180_000,
  expect: { timeout: 60_000 },
  use: {
    launchOptions: await chromiumLaunchOptions(),
    viewport: { width: 1280, height: 900 },
    // The offline tests turn them on. Elsewhere they would fetch the whole site for each test.
    serviceWorkers: "block",
  },
});
