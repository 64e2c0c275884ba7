import { defineConfig } from "tsdown";

export default defineConfig({
  entry: { index: "packages/engine/src/index.ts" },
  platform: "neutral",
  dts: true,
});
