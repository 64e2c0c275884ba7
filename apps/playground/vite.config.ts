import path from "node:path";
import { kernelAssets } from "@halfstep/kernel/plugin";
import react from "@vitejs/plugin-react";
import { defineConfig } from "vite";
import { pageAssets } from "./build/page-assets.ts";
import { cellDeclarations, notebooks, serviceWorker, fonts } from "./build/plugins.ts";
import { retryableImports } from "./build/retryable-imports.ts";
import { embedScript, packagedFrame } from "./build/widget.ts";

const here = (file: string): string => path.join(import.meta.dirname, file);

// The timing report is noise on a busy machine.
const rolldownOptions = { checks: { bundlerTimings: false } };

export default defineConfig({
  base: "./",
  plugins: [
    react(),
    kernelAssets(),
    notebooks("lessons"),
    notebooks("article"),
    pageAssets(),
    fonts(),
    retryableImports(),
    embedScript(),
    packagedFrame(here("../../dist/embed")),
    serviceWorker(),
  ],
  worker: { format: "es", plugins: () => [cellDeclarations()], rolldownOptions },
  build: {
    outDir: "../../dist/site",
    emptyOutDir: true,
    rolldownOptions: {
      ...rolldownOptions,
      input: ["index.html", "embed.html", "article.html"].map(here),
    },
    reportCompressedSize: false,
    // Monaco and TypeScript are this large, and load after the notebook is up.
    chunkSizeWarningLimit: 6000,
    // An inlined font would be loaded by everyone, whatever their script.
    assetsInlineLimit: (file) => file.endsWith(".svg"),
    // These have `light-dark()` and nested rules, which would otherwise be rewritten.
    cssTarget: ["chrome123", "firefox125", "safari17.5"],
  },
});
