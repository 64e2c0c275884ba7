import { mkdir, writeFile } from "node:fs/promises";
import path from "node:path";
import { beforeEach, afterAll, expect, test } from "vitest";
import { resultOf, scratchFolder, shown, startCell, testKernel } from "../../test/harness.ts";
import { startKernel } from "../index.ts";

// As dropped files do, these reach the worker through its client.
let dropped: Record<string, string> = {};
const read = (name: string) =>
  name in dropped ? new TextEncoder().encode(dropped[name]) : undefined;
const kernel = startKernel({ files: { list: () => Object.keys(dropped), read } });
afterAll(() => kernel.dispose());
beforeEach(() => void (dropped = {}));

const result = async (code: string) => resultOf(await kernel.execute(code));
async function traceback(code: string) {
  const { outputs } = await kernel.execute(code);
  return outputs.flatMap((output) => (output.output_type === "error" ? output.traceback : []));
}

test.for<[string, Record<string, string>, string, string]>([
  [
    "the kernel's own engine",
    {
      "a.ts": `import * as engine from "halfstep"; import { Tensor, constant } from "halfstep";
      export const twice = (x: Tensor): Tensor => engine.multiply(x, constant(2));`,
    },
    `import { twice } from "./a.ts"; twice(tf.constant(21)).add(tf.constant(0)).item()`,
    "42",
  ],
  [
    "every way to name a file",
    {
      "a.ts": "export default {}",
      "lib/index.js": `export { default } from "../a"`,
      "b c.mjs": `export { default } from "./a.js"`,
    },
    `new Set(await Promise.all(["./a", "./a.js", "./a.ts?v=1", "./lib", "./lib/../a.ts", "./b%20c.mjs"].map(async (name) => (await import(name)).default))).size`,
    "1",
  ],
  [
    "every way to export",
    {
      "a.ts": `export * from "./b"; export * as all from "./b"; export { b as c, type T, U } from "./b"; import { b } from "./b"; export { b as d };
        interface I {} export { I }; export enum E { A = 2 } export namespace N { export const n = 3 }
        export const [e, { f }] = [4, { f: 5 }]; export class K { constructor(public k = 6) {} } export default function () { return 7 }`,
      "b.ts": "export const b = 1; export type T = 1; export type U = 1; export default 0",
    },
    `import g, * as a from "./a"; [Object.keys(a).sort().join(""), a.b, a.c, a.d, a.all.b, a.E.A, a.N.n, a.e, a.f, new a.K().k, g(), g.name].join()`,
    "'EKNallbcddefaultef,1,1,1,1,2,3,4,5,6,7,default'",
  ],
  [
    "a scope of its own",
    {
      "a.js":
        "const secret = 1; var name = 2; function hidden() {} export default class Named { static n = Named.name + name }",
    },
    `import A from "./a.js"; [typeof secret, typeof hidden, A.n].join()`,
    "'undefined,undefined,Named2'",
  ],
  [
    "live bindings",
    {
      "a.ts": "export let count = 0; export const step = () => count++",
      "b.ts": `import { count } from "./a"; export const read = () => ({ count })`,
    },
    `import { count, step } from "./a"; import { read } from "./b"; step(); [count, read().count]`,
    "[ 1, 1 ]",
  ],
  [
    "a cycle",
    {
      "index.ts": `export * from "./a"; export * from "./b"`,
      "a.ts": `import { odd } from "."; export const even = (n) => n === 0 || odd(n - 1); export const early = odd(0)`,
      "b.ts": `import { even } from "./index"; export function odd(n) { return n > 0 && even(n - 1) }`,
    },
    `import { even, early } from "./index"; [even(10), early]`,
    "[ true, false ]",
  ],
  [
    "top-level await, in order",
    {
      "a.ts": `import { log } from "./b"; log.push("a"); export { log }`,
      "b.ts": `export const log = []; await new Promise(setTimeout); log.push("b")`,
    },
    `(await import("./a")).log`,
    "[ 'b', 'a' ]",
  ],
  [
    "JSON",
    {
      "a.json": '\ufeff{ "rate": 2 }\r\n',
      "b.js": `import a from "./a.json" with { type: "json" }; export default a.rate`,
    },
    `import a, { rate } from "./a.json" with { type: "json" }; import b from "./b.js"; [a.rate, rate, b, require("./a.json").rate]`,
    "[ 2, 2, 2, 2 ]",
  ],
  [
    "CommonJS",
    {
      "a.js": `sloppy = 1; const { constant } = require("halfstep"); try { require("./none") } catch {} module.exports = { one: constant(require("./b.cjs").b) }`,
      "b.cjs": "this.b = 1",
    },
    `import a, { one } from "./a.js"; [one.add(tf.constant(1)).item(), require("./a") === a]`,
    "[ 2, true ]",
  ],
  [
    "the older `assert`, a fragment, and import.meta.resolve",
    {
      "lib/a.json": "2",
      "lib/b.mjs": `import a from "./a.json" assert { type: "json" }; export default [a, import.meta.resolve("./c.txt") === new URL("c.txt", import.meta.url).href, import.meta.resolve("fs")]`,
    },
    `(await import("./lib/b.mjs#2")).default`,
    "[ 2, true, 'node:fs' ]",
  ],
  [
    "no `module` if it is .mjs, and lazy getters if it is CommonJS",
    {
      "a.mjs": "globalThis.seen = [typeof this, typeof module]",
      "b.cjs": "module.exports = { get bad() { throw 0 }, same: module.filename === __filename }",
    },
    `import "./a.mjs"; import { same } from "./b.cjs"; [...seen, same]`,
    "[ 'undefined', 'undefined', true ]",
  ],
  [
    "require, only when it is called",
    { "a.ts": "export const a: number = 1", "b.ts": "throw 0" },
    `if (false) require("./b"); [require("./a").a, require("halfstep").Tensor === tf.Tensor, require("node:path").basename("a/b")]`,
    "[ 1, true, 'b' ]",
  ],
  [
    "types from a file that does not run",
    { "a.ts": `import { Shape } from "./shapes"; export const a: Shape = 1` },
    `(await import("./a")).a`,
    "1",
  ],
  [
    "its own imports and place",
    {
      "lib/a.ts": `#!/usr/bin/env node\nexport const b = () => import("./b"); export const { url } = import.meta`,
      "lib/b.ts": "export default 1",
    },
    `import { b, url } from "./lib/a"; [(await b()).default, url.endsWith("/lib/a.ts")]`,
    "[ 1, true ]",
  ],
])("a helper has %s", async ([, files, code, expected]) => {
  dropped = files;
  expect(await result(code)).toBe(expected);
});

test("a helper runs once, and again when it or one that it imports has changed", async () => {
  const counting = (name: string) => `runs.push("${name}");`;
  dropped = {
    "top.ts": `import { x } from "./low"; import "./side"; export const y = x; ${counting("top")}`,
    "low.ts": `export const x = 1; ${counting("low")}`,
    "side.ts": counting("side"),
  };
  await result("const runs = []");
  const cell = `import { y } from "./top"; [y, ...runs.splice(0)].join()`;
  expect([await result(cell), await result(cell)]).toEqual(["'1,low,side,top'", "'1'"]);
  dropped["low.ts"] = dropped["low.ts"].replace("1", "2");
  await result(`import "./low"`);
  expect(await result(cell)).toBe("'2,low,top'");
});

test("errors name the helper's file and line", async () => {
  dropped = {
    "lib/fail.ts":
      "type T = 1;\r\nexport function fail(x: T): void {\r\n  throw new Error('no');\r\n}",
    "call.ts": `import { fail, gone } from "./lib/fail";\n\nfail(1);`,
    "syntax.ts": "\nlet a: = 1",
    "deep.ts": `\nimport "./syntax"`,
    "lost.ts": `\n\nimport "./none"`,
    "name.ts": `import { nope } from "./lib/fail"; nope`,
    "notCallable.ts": `import { errors } from "halfstep"; errors()`,
    "bad.json": "{,}",
    "utf16.ts": "l\0e\0t\0",
  };
  expect(await traceback(`\nimport "./call"`)).toEqual([
    "Error: no",
    "    at fail (lib/fail.ts:3:9)",
    "    at call.ts:3:5",
    expect.stringMatching(/^ {4}at cell-\d+\.ts:2:1$/),
  ]);
  for (const [name, message] of [
    ["deep", "SyntaxError: deep.ts:2:1: syntax.ts:2:8: Unexpected token"],
    ["lost", 'lost.ts:3:1: Cannot import "./none": there is no file named "none"'],
    ["name", 'name.ts:1:1: "./lib/fail" has no export named nope'],
    ["notCallable", "TypeError: errors is not a function"],
    ["utf16", "Save it as UTF-8"],
    ["bad.json", "bad.json is not valid JSON"],
  ]) {
    expect((await traceback(`import "./${name}"`))[0]).toContain(message);
  }
});

test.for(["for (;;);", "await new Promise(() => setInterval(() => ticks++))", "throw 0"])(
  "a helper that was stopped by %s starts afresh",
  async (stop) => {
    dropped = { "a.ts": `console.log(1); if (isStuck) { ${stop} } export const done = true` };
    await result("let isStuck = true, ticks = 0");
    const { reply } = await startCell(kernel, `import "./a"`);
    await kernel.interrupt();
    expect((await reply).status).not.toBe("ok");
    const cell = "isStuck = false; ticks = 0; await new Promise((go) => setTimeout(go, 5));";
    expect(await result(`${cell} [(await import("./a")).done, ticks]`)).toBe("[ true, 0 ]");
  },
);

test("an interrupt stops a loop in a helper's function", async () => {
  dropped = {
    "a.js": "exports.spin = () => { console.log(1); for (;;) try { while (true); } catch {} }",
  };
  const { reply } = await startCell(kernel, `require("./a.js").spin()`);
  await kernel.interrupt();
  expect((await reply).status).toBe("interrupted");
});

test("in Node, files and packages come from the folder, and packages share the engine", async () => {
  const folder = await scratchFolder();
  for (const [name, text] of Object.entries({
    "week/a.ts": `export { one } from "mine"; export * from "../up.mjs"; export const here = import.meta.dirname`,
    "up.mjs": `import { createRequire } from "node:module"; const require = createRequire(import.meta.url); export const old = require("old")`,
    "week/node_modules/mine/package.json": '{ "type": "module", "exports": "./index.js" }',
    "week/node_modules/mine/index.js":
      'import { constant } from "halfstep"; export const one = constant(1)',
    "node_modules/old/index.js": "module.exports = 5",
    "node_modules/common/index.js": 'exports.two = require("halfstep").constant(2)',
    "week/addon.node": "not a library",
    "node_modules/needy/index.js": 'require("absent")',
    "week/lib.js/package.json": '{ "main": "start.js" }',
    "week/lib.js/start.js": 'exports.three = require("halfstep").constant(3)',
    "week/computed.cjs": 'module.exports = require("./lib" + ".js")',
  })) {
    await mkdir(path.dirname(path.join(folder, name)), { recursive: true });
    await writeFile(path.join(folder, name), text);
  }
  const inFolder = testKernel({ folder: path.join(folder, "week") });
  const reply = await inFolder.execute(`
    import { one, old, here } from "./a"; import * as same from "npm:mine";
    import { name } from "./package.json"; import { wrap } from "comlink";
    delete require.cache[require.resolve("old")];
    await require("util").promisify(setTimeout)(0);
    const byUrl = await import(require("url").pathToFileURL(__dirname + "/a.ts"));
    [one.add(tf.constant(old)).item(), here === __dirname, same.one === byUrl.one, require("old"), name, wrap.name].join()`);
  expect(resultOf(reply)).toBe("'6,true,true,5,halfstep,wrap'");
  const commonJs = await inFolder.execute(`
    import { two } from "common"; import lib from "./lib.js"; import computed from "./computed.cjs";
    [tf.add(two, lib.three).item(), computed === lib]`);
  expect(resultOf(commonJs)).toBe("[ 5, true ]");
  const addon = await inFolder.execute(
    `let code; try { require("./addon") } catch (error) { code = error.code } code`,
  );
  expect(resultOf(addon)).toBe("'ERR_DLOPEN_FAILED'");
  for (const code of ['require("needy")', 'import "needy"']) {
    expect((await inFolder.execute(code)).error?.message).toContain("'absent'");
  }
});

test.for([
  ["module.exports = {}", "later cells see every top-level name"],
  ["exports.a = 1", "later cells see every top-level name"],
  ["await Deno.readTextFile('a')", "await files.text(name)"],
  ["Deno.jupyter.html`<b>`", "display.html(markup)"],
  ["import * as tslab from 'tslab'", "display is already in scope"],
  ["require('tslab')", "display is already in scope"],
  ["$$.html('')", "display.html(markup)"],
  ["__filename", "A cell is not a file"],
  ["import.meta.url", "await files.text(name)"],
  ["document.body", "display.html(markup)"],
  ["print(1)", "console.log"],
  ["import numpy as np", "not Python"],
  ["%time f()", "console.time()"],
  ["%%html\n<b>", "no % commands"],
  ["const a = 1\n%timeit", "no % commands"],
  ["!ls", "does not run in a shell"],
  ["1;\n!npm install d3", "does not run in a shell"],
  ["npm install d3", "in a terminal"],
  ["display.png(1)", "display.mime("],
  ["await fetch('./iris.csv')", "await files.text(name)"],
  ["require('./a' + '.ts')", "await import(name)"],
  ["tf.matmul?", "Shift+Tab"],
  [
    "import a from 'npm:@a/b@2/c'",
    'Run `npm install @a/b@2` in the notebook\'s folder, and import "@a/b/c"',
  ],
  ["import a from 'jsr:@std/csv'", "npx jsr add @std/csv"],
  ["import a from 'https://example.org/a.js'", "Node cannot import a URL"],
  ["import a from 'npm:not-there/a'", "npm install not-there"],
  ["require('not-there')", "npm install not-there"],
  ["import a from 'helper.ts'", 'write "./helper.ts"'],
  ["import * as tf from '@tensorflow/tfjs'", "in scope as tf"],
  ["import { viz } from 'halfstep'", "viz is already in scope"],
  ["import a from './iris.csv'", 'await files.text("iris.csv")'],
  ["import a from './a.js' with { type: 'text' }", "files.text(name)"],
])("%j says what to write", async ([code, advice]) => {
  expect((await kernel.execute(code)).error?.message).toContain(advice);
});

test("other hosts' names stay undefined, and Deno's display method is used", async () => {
  expect(await result("[typeof Deno, typeof module, typeof globalThis.require].join()")).toBe(
    "'undefined,undefined,undefined'",
  );
  const reply =
    await kernel.execute(`const card = { [Symbol.for("Jupyter.display")]: () => ({ "text/html": "<b>" }) };
    display(card); card`);
  expect(shown(reply, "text/html")).toEqual(["<b>", "<b>"]);
});
