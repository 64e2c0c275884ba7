import { expect, test } from "vitest";
import { createRasterizer } from "./rasterize.ts";

test("a picture that cannot be drawn is left out, with one warning", async () => {
  const warnings: string[] = [];
  const rasterize = createRasterizer((text) => warnings.push(text));
  const picture = { svg: "<svg", width: 1, height: 1, scale: 2 };
  expect([await rasterize(picture), await rasterize(picture)]).toEqual([undefined, undefined]);
  expect(warnings).toEqual([expect.stringContaining("A figure has no PNG")]);
});
