// The engine's tests that need WebGPU. They run in Chromium, on SwiftShader where there is no GPU.
import { kernelAssets } from "@halfstep/kernel/plugin";
import { playwright } from "@vitest/browser-playwright";
import { defineConfig } from "vitest/config";
import { headlessLaunchOptions } from "./scripts/browsers.js";

export default defineConfig({
  plugins: [kernelAssets()],
  optimizeDeps: {
    include: ["fast-check", "comlink", "@halfstep/engine > @petamoriken/float16"],
  },
  test: {
    include: ["packages/engine/**/*.gpu.test.ts"],
    // A limit that only catches hangs: speed is for the benchmarks to judge.
    testTimeout: 180_000,
    maxWorkers: 2,
    browser: {
      enabled: true,
      headless: true,
      screenshotFailures: false,
      provider: playwright({ launchOptions: await headlessLaunchOptions() }),
      instances: [{ browser: "chromium" }],
    },
  },
});
