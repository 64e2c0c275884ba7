import { gives } from "./case.ts";

export const resultCases = [
  gives("a string alone", "'text'", '"text"'),
  gives("strings before code", "1", '"use strict"\n1'),
  gives("an object alone", "{ a: 1 }", "{ a: 1 }"),
  gives("an object and a semicolon", "{ a: 1, b: 2 }", "{ a: 1, b: 2 };\n"),
  gives("negative zero", "-0", "-0"),
  gives("null", "null", "null"),
  gives("a symbol", "Symbol(s)", "Symbol('s')"),
  gives("a quote in a string", `"it's"`, `"it's"`),
  gives("a cycle", "<ref *1> { self: [Circular *1] }", "const o: any = {}; o.self = o; o"),
  gives("undefined", undefined, "undefined"),
  gives("a declaration", undefined, "1; const a = 2"),
  gives("nothing", undefined, ""),
  gives("a comment", undefined, "// only this"),
  gives("types after the expression", "1", "1;; type T = 1"),
  gives("a hashbang", "1", "#!/usr/bin/env node\n1"),
  gives(
    "a regular expression that looks like code",
    "true",
    "/while (x) {\\/}/.test('while x {/}')",
  ),
  gives(
    "semicolons that only the line implies",
    "2",
    "let a = 1\nlet f = () => {}\nfetch\nstructuredClone(a)\nvar [b] = [2]\nb",
  ),
  gives(
    "labels",
    "[ 0, 0 ]",
    "const r = []; a: b: for await (const x of [1, 2]) { c: for (let i = 0; ; i++) { r.push(i); continue a } } r",
  ),
  gives(
    "await keeps its place among microtasks",
    "[ 1, 2, 3, 4 ]",
    "const r = []; (async () => { r.push(1); await null; r.push(3) })(); Promise.resolve().then(() => r.push(4)); r.push(2); await new Promise(setTimeout); r",
  ),
  gives(
    "await in every position",
    "[ -1, 4, 2 ]",
    "const { a = await 1 } = {} as any; class C { [await 'k'] = 2 }; [-await a, (await 2) ** 2, await (async () => await new C().k)()]",
  ),
  gives(
    "finally keeps its meaning",
    "[ 2, 1 ]",
    "const f = () => { try { return 1 } finally { return 2 } }, g = () => { try { return 1 } finally {} }; [f(), g()]",
  ),
  gives("a thenable", "5", "({ then(resolve) { resolve(5) } })"),
];
