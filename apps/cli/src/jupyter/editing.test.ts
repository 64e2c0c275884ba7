import { expect, test } from "vitest";
import { printed, sharedKernel } from "@halfstep/kernel/test-harness";
import { completenessOf } from "./completeness.ts";
import { Introspection } from "./introspection.ts";

const kernel = sharedKernel();
const help = new Map([
  ["tf.matmul", "About matmul"],
  ["Tensor#", ""],
  ["Tensor#square", "Tensor.square()\n\nAbout square"],
  ["Tensor#item", "Tensor.item(): number"],
  ["tf.ones", "tf.ones(shape, { dtype }?)"],
  ["tf.grad", "tf.grad(f: () => Tensor): (() => Tensor)"],
]);
const introspection = new Introspection(kernel, help);

/** The cursor is at the bar, or else at the end. */
function request(text: string) {
  const [before, after = ""] = text.split("|");
  return { code: before + after, cursor_pos: Array.from(before).length };
}
const matches = async (text: string) => (await introspection.complete(request(text))).matches;
const described = async (text: string) =>
  ((await introspection.inspect(request(text))).data as any)["text/plain"];

test.each([
  ["complete", ["", "// a", "f(1)", "{ a: 1, b: 2 }", "await x", "type A = 1", "x +\n1"]],
  [
    "incomplete",
    ["f(1,", "1 +", "if (a) {\n  b // c", "{ a: 1, b: 2", "`${a", "/* a", "x.", "[\r\n"],
  ],
  ["incomplete", ["try {}", "f(() => {\n  try {\n  }", "'a\\", '"a\\']],
  ["invalid", ["try {} a", "f(1))", "'a", "let 1", "}", "{ 1 +* 2", "a b\nf("]],
])("%s code", (status, samples) => {
  for (const code of samples) expect(completenessOf(code).status, code).toBe(status);
});

test("an open block indents the next line", () => {
  expect([completenessOf("f(() => {\n  if (a) {"), completenessOf("[\n  1,")]).toMatchObject([
    { indent: "    " },
    { indent: "  " },
  ]);
});

test("completion offers live names, and runs none of the user's code", async () => {
  await kernel.execute(`let calls = 0;
    const name = { inner: { deep: 1, "no name": 2 }, get lazy() { return String(calls++) } };
    const weights = tf.ones([2]), many = new Float32Array(1e7), act = () => String(calls++);`);
  for (const [text, expected] of Object.entries({
    wei: ["weights"],
    "f(...wei|, 2)": ["weights"],
    "const fresh = 1; fres": ["fresh"],
    "// A sentence.\nwei": ["weights"],
    instanc: ["instanceof"],
    datas: ["datasets"],
    "name?.inner!\n  .dee": ["deep"],
    "name.inner.n": [],
    "name.la": ["lazy"],
    "name.lazy.le": [],
    "act().le": [],
    "act().wei": [],
    "tf.ones([2], { name: ')' }).squ": ["square"],
    "weights.square() // (\n  .square().": ["item", "square"],
    "weights.item().squ": [],
    "tf.grad(act).squ": [],
    "name.inner.": ["deep"],
    "name.inner.toStr": ["toString"],
    "missing.": [],
    "many.sub": ["subarray"],
    "Math.fro": ["fround"],
    "weights.s": ["square"],
    "weights.shape.len": ["length"],
    "tf.nn.softp": ["softplus"],
  })) {
    expect(await matches(text), text).toEqual(expected);
  }
  expect(printed(await kernel.execute("console.log(calls)"))).toBe("0\n");
});

test("inspection finds the name at the cursor, or the call around it", async () => {
  await kernel.execute("const x = tf.ones([2, 3], { dtype: 'float16' }), answer = 42");
  for (const text of [
    "tf.mat|mul(x)",
    "tf.matmul(f(1), |)",
    "tf.matmul()",
    "tf.matmul(nope",
    "tf.matmul(')', /* ( */ ",
  ]) {
    expect(await described(text), text).toBe("About matmul");
  }
  for (const text of ["x.square", "tf.ones([2]).square("]) {
    expect(await described(text), text).toContain("About square");
  }
  expect(await described("tf.matmul(x")).toMatch(/^x: Tensor, float16, shape \[2,3\]\n/);
  expect(await described("1 + |answer")).toBe("answer: number\n42");
  for (const text of ["", "nope", "x.nope", "1 + "]) expect(await described(text)).toBeUndefined();
});
