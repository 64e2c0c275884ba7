// The editor's language service on the built declarations. It needs the build, but no browser.
import { readFileSync } from "node:fs";
import path from "node:path";
import { expect, test } from "@playwright/test";
import { cellDeclarationsOf, readBuiltTypes } from "../apps/playground/build/declarations.ts";
import { CellLanguage } from "../apps/playground/src/language/cell-language.ts";
import { SITE_FOLDER } from "../scripts/serve-site.js";

const readLesson = (name: string) =>
  JSON.parse(readFileSync(path.join(SITE_FOLDER, "lessons", name), "utf8"));

let language: CellLanguage;
test.beforeAll(
  async () => void (language = new CellLanguage(cellDeclarationsOf(await readBuiltTypes()))),
);

function problems(sources: string[]) {
  const cells = sources.map((source, index) => ({ id: String(index), source }));
  language.setCells(cells);
  return cells.flatMap(({ id, source }) =>
    language
      .problems(id)
      .map(({ start, message }) => `${source.slice(start, start + 30)}: ${message}`),
  );
}

test("the editor marks no lesson's code as an error", () => {
  for (const { slug } of readLesson("index.json")) {
    const cells = readLesson(`${slug}.ipynb`).cells.filter(
      (cell: any) => cell.cell_type === "code",
    );
    expect(problems(cells.map(({ source }: any) => [source].flat().join(""))), slug).toEqual([]);
  }
});

test("the engine's types reach cells as `tf` and as an import", () => {
  expect(
    problems([
      'import { finfo } from "halfstep";\nconst x: tf.Tensor = tf.constant([1], tf.float16);',
      'import * as tf from "halfstep";\nx.shape[0] * 2 + tf.reduceSum(x).item() + finfo("float16").max',
      "x.nothing()",
    ]),
  ).toEqual([expect.stringMatching(/'nothing' does not exist on type 'Tensor/)]);
});
