// Each lesson is run as it ships, and what its text claims is checked against what it shows.
import { readdirSync } from "node:fs";
import { expect, test } from "vitest";
import { readLessonFile, runLesson } from "../test/lessons.ts";

const index: { slug: string; title: string }[] = JSON.parse(readLessonFile("index.json"));

const spread = (values: number[]) => Math.max(...values) - Math.min(...values);
const last = (values: number[]) => values.at(-1)!;

test("the index lists every lesson", () => {
  const files = readdirSync(new URL("../lessons", import.meta.url)).filter(
    (name) => name !== "index.json",
  );
  expect(index.map(({ slug }) => `${slug}.ipynb`).sort()).toEqual(files.sort());
});

test.each(index)(
  "$slug has a question, a control, an exercise and no saved output",
  ({ slug, title }) => {
    const { nbformat, nbformat_minor, cells } = JSON.parse(readLessonFile(`${slug}.ipynb`));
    const sources: string[] = cells.map(({ source }: any) => source.join(""));
    expect([nbformat, nbformat_minor]).toEqual([4, 5]);
    expect(new Set(cells.map(({ id }: any) => id)).size).toBe(cells.length);
    expect(cells.flatMap(({ outputs = [] }) => outputs)).toEqual([]);
    expect(sources[0].split("\n")[0]).toBe(`# ${title}`);
    expect(sources[0]).toContain("?**");
    expect(sources.join("\n")).toMatch(/ui\.(slider|select|toggle)\(/);
    expect(sources.join("\n")).toContain("## Exercise");
  },
);

test("three dtypes agree with large steps, and with small ones bfloat16 loses its updates", async () => {
  const { shown, rerun } = await runLesson("three-dtypes");
  const large = Object.values(shown.agree.column("test accuracy"));
  expect(Math.min(...large)).toBeGreaterThan(0.88);
  expect(spread(large)).toBeLessThan(0.01);
  expect(spread(Object.values(shown.agree.curves).map(last))).toBeLessThan(0.03);

  const small = shown.behind.column("test accuracy");
  expect(Math.abs(small.float16 - small.float32)).toBeLessThan(0.02);
  expect(small.bfloat16).toBeLessThan(small.float32 - 0.1);

  const moved = shown.why.column("moved by a small step");
  expect(moved.float32).toBeLessThan(0.9);
  expect(moved.bfloat16).toBeLessThan(moved.float32 / 5);
  expect(moved.bfloat16).toBeLessThan(shown.why.column("moved by a large step").bfloat16 / 3);

  await rerun("experiment", {}, (source) =>
    source.replace("Optimizer(rate)", "Optimizer(rate, { masterWeights: true })"),
  );
  expect(spread(Object.values((await rerun("behind")).column("test accuracy")))).toBeLessThan(0.01);
});

test("floats: gaps double, float16 has the lower floor and bfloat16 the longer reach", async () => {
  const { shown, rerun } = await runLesson("floats");
  expect(shown.bits.text("bits")).toContain("Stored exactly: 0.0999755859375");
  expect(shown.values.curves.float6_e3m2fn).toHaveLength(32);

  const { float32, float16, bfloat16 } = shown.error.curves;
  expect([float16[0], last(float16)]).toEqual([1, Infinity]);
  expect(bfloat16[40] / float16[40]).toBeCloseTo(8, 0);
  for (const level of [float32, bfloat16])
    expect(Math.max(...level) / Math.min(...level)).toBeLessThan(2);

  const exactAt = async (whole: number) =>
    Object.values((await rerun("whole", { "Whole number": whole })).column("exact")).join();
  expect([await exactAt(256), await exactAt(257), await exactAt(2049)]).toEqual([
    "true,true",
    "true,false",
    "false,false",
  ]);
});

test("sums stall where the gap is two, and a wide total cures them", async () => {
  const { shown, rerun } = await runLesson("sums");
  expect(Object.values(shown.count.curves).map(last)).toEqual([4096, 2048, 256]);
  expect(shown.gap.text("bits")).toContain("Next above: 258 (a gap of 2)");

  for (const cure of [shown.cure, await rerun("cure", { "Stored as": "float16" })]) {
    const [narrow, blocks, wide] = Object.values(cure.curves);
    expect(last(narrow)).toBeGreaterThan(0.5);
    expect(last(blocks)).toBeLessThan(last(narrow) / 50);
    expect(Math.max(...wide)).toBeLessThan(2 * wide[0]);
  }

  const miss = (sums: Record<string, number>) => Math.abs(sums.bfloat16 - sums.float32);
  const forwards = miss(shown.series.column("sum"));
  expect(
    miss((await rerun("series", { "Smallest terms first": true })).column("sum")),
  ).toBeLessThan(forwards);
});
