import { kernelAssets } from "@halfstep/kernel/plugin";
import { defaultExclude, defineConfig } from "vitest/config";

export default defineConfig({
  plugins: [kernelAssets()],
  test: {
    include: ["{packages,apps,scripts}/**/*.test.{js,ts,tsx}"],
    exclude: [...defaultExclude, "**/*.gpu.test.ts"],
    // A limit that only catches hangs: speed is for the benchmarks to judge.
    testTimeout: 120_000,
    hookTimeout: 120_000,
    // By default one core is left idle, which on two is half of them.
    maxWorkers: "100%",
  },
});
