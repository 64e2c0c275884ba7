// After changing a figure on purpose, run this file with `-u` and look at the pictures that changed.
import { describe, expect, test } from "vitest";
import { render } from "../test/harness.ts";
import { RELEASED } from "../test/released.ts";
import { VIEW_MIME_TYPE } from "./mime.ts";
import { drawStill } from "./still.ts";

describe.each(Object.entries(RELEASED))("%s, saved as version 1", (name, bundle) => {
  test("opens", () => {
    expect(render(bundle[VIEW_MIME_TYPE])).toContain("<figure");
  });

  test("is drawn as its snapshot", async () => {
    const elementPerLine = `${drawStill({ data: bundle })!.replace(/><(?!\/|tspan)/g, ">\n<")}\n`;
    await expect(elementPerLine).toMatchFileSnapshot(`../test/snapshots/${name}.svg`);
  });
});
