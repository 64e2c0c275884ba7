import { expect, test } from "vitest";
import { embeddedFiles, withEmbeddedFiles } from "./embedded-files.ts";
import { createNotebook, NotebookError, parseNotebook, serializeNotebook } from "./index.ts";

const holding = (files: unknown) => ({ cells: [], metadata: { halfstep: { files } } });

test("every byte and every name survives the file", () => {
  const files = new Map([
    ["all.bin", Uint8Array.from({ length: 256 }, (_, byte) => byte)],
    ["empty", new Uint8Array()],
    ["__proto__", Uint8Array.of(1)],
    ["données 1.csv", Uint8Array.of(1, 2)],
  ]);
  const text = serializeNotebook(withEmbeddedFiles(createNotebook(), files));
  expect(embeddedFiles(parseNotebook(text))).toEqual(files);
});

test("a notebook without data has no files, and gains no metadata", () => {
  const notebook = createNotebook();
  expect(embeddedFiles(notebook).size).toBe(0);
  expect(withEmbeddedFiles(notebook, new Map())).toBe(notebook);
});

test("base64 may be wrapped, or be a list of lines", () => {
  const files = embeddedFiles(holding({ a: "AQID\r\nBA==\n", b: ["AQID\n", "BA=="] }));
  expect([...files.values()]).toEqual([Uint8Array.of(1, 2, 3, 4), Uint8Array.of(1, 2, 3, 4)]);
});

test.each(["x,y\n1", "AQI", "AQ==AQID", "A===", 7])("%j is refused by name", (contents) => {
  const read = () => embeddedFiles(holding({ "a.csv": contents }));
  expect(read).toThrow(NotebookError);
  expect(read).toThrow('"a.csv"');
});
