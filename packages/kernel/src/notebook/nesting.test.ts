import { expect, test } from "vitest";
import { NotebookError, parseNotebook, serializeNotebook } from "./index.ts";

const nested = (depth: number) => "[".repeat(depth) + "]".repeat(depth);
const withCell = (fields: string) => `{ "nbformat": 4, "cells": [{ "cell_type": ${fields} }] }`;
const withOldCell = (fields: string) =>
  `{ "worksheets": [{ "cells": [{ "cell_type": ${fields} }] }] }`;

test.for([
  [`notebook's "metadata"`, `{ "cells": [], "metadata": { "a": DEEP } }`],
  [`notebook's "nbformat"`, `{ "cells": [], "nbformat": DEEP }`],
  [`Cell 1: "metadata"`, withCell(`"code", "metadata": { "a": DEEP }`)],
  [`Cell 1: "other"`, withCell(`"future", "other": DEEP`)],
  [`Cell 1: "attachments"`, withCell(`"markdown", "attachments": { "a": { "image/png": DEEP } }`)],
  [`Cell 1: "outputs"`, withCell(`"code", "outputs": [{ "output_type": DEEP }]`)],
  [
    `Cell 1: "outputs"`,
    withCell(`"code", "outputs": [{ "output_type": "display_data", "data": { "a/b": DEEP } }]`),
  ],
  [
    `Cell 1: "outputs"`,
    withOldCell(`"code", "outputs": [{ "output_type": "pyout", "json": "DEEP" }]`),
  ],
  [`Cell 1: "level"`, withOldCell(`"heading", "level": DEEP`)],
])("%s is refused by name when it is nested too deeply: %s", ([place, text]) => {
  const open = () => parseNotebook(text.replace("DEEP", nested(100_000)));
  expect(open).toThrow(NotebookError);
  expect(open).toThrow(`${place} is nested too deeply`);
});

test("the deepest notebook that opens can be saved and copied", () => {
  const textOf = (depth: number) => `{ "cells": [], "metadata": { "a": ${nested(depth - 2)} } }`;
  const text = serializeNotebook(structuredClone(parseNotebook(textOf(500))));
  expect(JSON.stringify(parseNotebook(text).metadata.a)).toBe(nested(498));
  expect(() => parseNotebook(textOf(501))).toThrow("500 levels");
});
