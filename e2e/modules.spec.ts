import { expect, test } from "./helpers.ts";

test("a cell imports dropped helpers, and again when one is replaced", async ({ app }) => {
  const scale = (by: number) => `import * as tf from "halfstep";
    export const scale = (x: tf.Tensor): tf.Tensor => x.mul(tf.constant(${by}));`;
  await app.open(['import { scale } from "./helper.js";\nscale(tf.constant(3)).item()']);
  await app.runAll();
  await expect(app.outputs(0)).toContainText("Drop the file on the page");
  await app.drop("helper.js", 'export * from "./scale.ts"');
  await app.drop("scale.ts", scale(2));
  await app.runAll();
  await expect(app.outputs(0)).toHaveText("6");
  await app.drop("scale.ts", scale(5));
  await app.runAll();
  await expect(app.outputs(0)).toHaveText("15");

  await app.drop("scale.ts", "export function scale(): void {\n\n  throw new Error('no');\n}");
  await app.runAll();
  await expect(app.outputs(0)).toContainText("scale.ts:3");
  await app.drop(
    "scale.ts",
    "export function scale(): void { console.log('spinning'); for (;;); }",
  );
  await app.button("Run all").click();
  await expect(app.outputs(0)).toContainText("spinning");
  await app.button("Interrupt").click();
  await app.idle();
});

test("what only Node has gets an error that says what to write", async ({ app }) => {
  const habits = [
    ['import fs from "node:fs"', "await files.text(name)"],
    ['require("fs")', "await files.text(name)"],
    ["process.env.HOME", "A page has no process"],
    ["__dirname", "await files.text(name)"],
    ["Buffer.from([])", "Uint8Array"],
    ['import d3 from "npm:d3@7"', "Allow the network and import a URL"],
    [`import a from "${app.site.url}a.js"`, '"Allow network"'],
  ];
  await app.open(habits.map(([code]) => code));
  for (const [index, [, advice]] of habits.entries()) {
    await app.select(index);
    await app.press("Control+Enter");
    await expect(app.outputs(index)).toContainText(advice);
  }
});
