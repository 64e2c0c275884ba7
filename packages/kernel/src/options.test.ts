import { expect, onTestFinished, test } from "vitest";
import { resultOf, testKernel } from "../test/harness.ts";
import { createKernel } from "./published.ts";

test("createKernel and its methods refuse what they would not use", async () => {
  await expect(createKernel({ allownetwork: true })).rejects.toThrow('Did you mean "allowNetwork"');
  await expect(createKernel({ allowNetwork: "yes" })).rejects.toThrow("must be true or false");
  await expect(createKernel(true)).rejects.toThrow("expected an options object");
  const kernel = await createKernel({ allowNetwork: true });
  onTestFinished(() => kernel.dispose());
  await expect(kernel.execute("1", { timeout: 5 })).rejects.toThrow('unknown option "timeout"');
  await expect(kernel.execute("1", { onOutput: true })).rejects.toThrow("must be a function");
  for (const method of ["interrupt", "variables", "restart", "dispose"]) {
    await expect(kernel[method]({ force: true })).rejects.toThrow(
      `${method}: unknown option "force"`,
    );
  }
  await kernel.interrupt(new Event("click"));
  expect((await Promise.all(["1", "2"].map(kernel.execute.bind(kernel)))).map(resultOf)).toEqual([
    "1",
    "2",
  ]);
});

test("a cell's globals use an option or refuse it", async () => {
  const kernel = testKernel({ files: { list: () => ["a"], read: () => Uint8Array.of(0xe9) } });
  for (const [code, message] of [
    ["datasets.mnist({ limit: 5 })", 'datasets.mnist: unknown option "limit"'],
    ["datasets.mnist(5)", "datasets.mnist: too many arguments"],
    ["files.list('data')", "files.list: too many arguments"],
    ["files.bytes('a', { offset: 1 })", 'unknown option "offset"'],
    ["files.text('a', { flag: 'r' })", 'unknown option "flag"'],
    ["files.text('a', 'base64')", "base64"],
    ["files.download('a', 'b', { type: 'text/csv' })", 'unknown option "type"'],
    ["display.html('a', { raw: true })", 'display.html: unknown option "raw"'],
    ["display.markdown('a', 'b')", "display.markdown: too many arguments"],
    ["display.svg('a', { width: 1 })", 'unknown option "width"'],
    ["display.mime({}, { update: true })", 'unknown option "update"'],
    [
      "let a = []; for (let i = 0; i < 1e5; i++) a = [a]; display.mime({ 'application/json': a })",
      "nested too deeply",
    ],
  ]) {
    expect((await kernel.execute(code)).error?.message, code).toContain(message);
  }
  const reply = await kernel.execute(`["b", "c"].forEach(display.markdown);
    await Promise.all([files.text("a", "latin1"), files.text("a", { encoding: "latin1" }), ...["a"].map(files.text)])`);
  expect(resultOf(reply)).toBe("[ 'é', 'é', '\ufffd' ]");
});
