import { createHash } from "node:crypto";
import { readdirSync, readFileSync, writeFileSync } from "node:fs";
import path from "node:path";
import type { Plugin } from "vite";
import { cellDeclarationsOf } from "./declarations.ts";

const here = (file: string): string => path.join(import.meta.dirname, file);

/** Provides `virtual:cell-declarations`, for the editor's language worker. */
export function cellDeclarations(readTypes: () => Promise<string>): Plugin {
  const id = "virtual:cell-declarations";
  return {
    name: "halfstep:cell-declarations",
    resolveId: (source) => (source === id ? `\0${id}` : undefined),
    async load(source) {
      if (source !== `\0${id}`) return undefined;
      return `export default ${JSON.stringify(cellDeclarationsOf(await readTypes()))}`;
    },
  };
}

/** Drops the font formats that no browser of ours needs, and asks early for the four main faces. */
export function fonts(): Plugin {
  return {
    name: "halfstep:fonts",
    generateBundle(_, bundle) {
      for (const file of Object.keys(bundle)) {
        if (/\.woff$|KaTeX.*\.ttf$/.test(file)) delete bundle[file];
      }
    },
    // Otherwise the page is laid out twice, and its text jumps.
    transformIndexHtml: (_, { bundle = {}, path: page }) =>
      Object.keys(page === "/index.html" ? bundle : {})
        .filter((file) => /source-.*-latin-(wght|\d+)-normal-.*\.woff2$/.test(file))
        .map((file) => ({
          tag: "link",
          attrs: { rel: "preload", as: "font", crossorigin: true, href: `./${file}` },
          injectTo: "head",
        })),
  };
}

/** Writes the service worker, with the list of the site's files and a hash of their contents. */
export function serviceWorker(): Plugin {
  return {
    name: "halfstep:service-worker",
    writeBundle({ dir }, bundle) {
      const files = Object.keys(bundle).sort();
      const hash = createHash("sha256");
      for (const file of files) hash.update(readFileSync(path.join(dir!, file)));
      const release = JSON.stringify(hash.digest("hex").slice(0, 16));
      // The notebooks join the site later. The worker finds the lessons through their index.
      const figures = readdirSync(here("../article")).map((name) => `article/${name}`);
      const all = [...files, ...figures, "lessons/index.json"];
      const head = `const RELEASE = ${release};\nconst FILES = ${JSON.stringify(all)};\n`;
      const body = readFileSync(here("service-worker.js"), "utf8");
      writeFileSync(path.join(dir!, "service-worker.js"), head + body);
    },
  };
}
