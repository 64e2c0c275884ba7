import { createHash } from "node:crypto";
import { deflateSync } from "node:zlib";
import fc from "fast-check";
import { expect, test } from "vitest";
import { notebookOf } from "../../test/sessions.ts";
import { LinkTooLongError, packNotebook, shareLink, unpackNotebook } from "./share.ts";

test("any text survives a link, which needs no escaping", async () => {
  const property = fc.asyncProperty(fc.array(fc.string({ unit: "grapheme" })), async (sources) => {
    const notebook = notebookOf(...sources);
    const packed = await packNotebook(notebook);
    expect(packed).toMatch(/^1\.[\w-]+$/);
    expect(await unpackNotebook(packed)).toEqual(notebook);
  });
  await fc.assert(property, { seed: 5, numRuns: 30 });
});

test("a link of format 1 opens", async () => {
  const { cells } = await unpackNotebook(
    "1.eJyrVkpOzckpVrKKrgaz4ksqC1KVrJSS81NSlXSUivNLi5JTlayilcwUtBTMlWJrY3WU8pLS8otyE0uUrExqAbBZFJ0",
  );
  expect(cells).toMatchObject([{ cell_type: "code", source: "6 * 7" }]);
});

test("a cut, later or oversized link says what is wrong", async () => {
  const packed = await packNotebook(notebookOf("1 + 1"));
  for (const cut of [packed.slice(0, -9), "1.", "", "1.%%"]) {
    await expect(unpackNotebook(cut)).rejects.toThrow(/cut short/);
  }
  await expect(unpackNotebook(packed.replace("1", "2"))).rejects.toThrow(/newer release/);
  const bomb = deflateSync(Buffer.alloc(65 * 2 ** 20)).toString("base64url");
  await expect(unpackNotebook(`1.${bomb}`)).rejects.toThrow(/64 MB/);
});

test("no link is made that a browser would drop, or that would not unpack", async () => {
  const noise = (bytes: number) => createHash("shake256", { outputLength: bytes }).digest("base64");
  const page = "https://site.test/app/?saved=1#top";
  const link = await shareLink(notebookOf(noise(750_000)), page);
  expect(link).toMatch(/^https:\/\/site\.test\/app\/#share=1\./);
  expect(link.length).toBeLessThan(2 ** 20);
  await expect(shareLink(notebookOf(noise(790_000)), page)).rejects.toThrow(LinkTooLongError);
  await expect(shareLink(notebookOf("0".repeat(2 ** 26)), page)).rejects.toThrow(/64 MB/);
});
