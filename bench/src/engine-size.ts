import { readFileSync } from "node:fs";
import { gzipSync } from "node:zlib";

const DIST = new URL("../../dist/", import.meta.url);

/** The gzipped bytes of the built engine's entry and the chunks it imports, at once or also on demand. */
export function engineSize({ withLazy }: { withLazy: boolean }): number {
  const files = new Set(["index.js"]);
  const pattern = withLazy
    ? /(?:from|import)\s*\(?["`]\.\/([^"`]+)/g
    : /(?:from|import)\s*"\.\/([^"]+)/g;
  let bytes = 0;
  for (const file of files) {
    const source = readFileSync(new URL(file, DIST), "utf8");
    bytes += gzipSync(source).length;
    for (const [, name] of source.matchAll(pattern)) files.add(name);
  }
  return bytes;
}
