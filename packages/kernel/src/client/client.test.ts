import { expect, onTestFinished, test, vi } from "vitest";
import { printed, resultOf, startCell, testKernel } from "../../test/harness.ts";
import type { KernelEvent, Output } from "../index.ts";

test("a reply holds nbformat outputs, in order", async () => {
  const reply = await testKernel().execute("console.log(1); console.log(2); console.error(3); 4");
  expect(reply).toEqual({
    status: "ok",
    executionCount: 1,
    outputs: [
      { output_type: "stream", name: "stdout", text: "1\n2\n" },
      { output_type: "stream", name: "stderr", text: "3\n" },
      {
        output_type: "execute_result",
        execution_count: 1,
        data: { "text/plain": "4" },
        metadata: {},
      },
    ],
  });
});

test("a trace has the user's cells, lines and columns alone", async () => {
  const kernel = testKernel();
  await kernel.execute(
    "function inner(x: number): void {\n  while (x) throw new Error('no', { cause: 'why' });\n}",
  );
  const { error, outputs } = await kernel.execute(
    "const a: number = 1;\nconst b: unknown = [a].map((x) => inner(x));",
  );
  expect(error).toEqual({ name: "Error", message: "no", line: 2, column: 35 });
  expect(outputs).toMatchObject([
    {
      traceback: [
        "Error: no",
        "    at inner (cell-1.ts:2:19)",
        "    at cell-2.ts:2:35",
        "    at cell-2.ts:2:24",
        "Caused by why",
      ],
    },
  ]);
});

test("so has a printed error", async () => {
  const reply = await testKernel().execute(`const e = new Error("no"); console.log(e, "after");
    console.log(e.stack); console.log([Object.assign(e, { code: 1 })]); console.log("a\\n  at noon")`);
  const trace = "Error: no\n    at cell-1.ts:1:11";
  const nested = "[\n  Error: no\n      at cell-1.ts:1:11 {\n    code: 1\n  }\n]";
  expect(printed(reply)).toBe(`${trace} after\n${trace}\n${nested}\na\n  at noon\n`);
});

test("all that a busy cell has printed arrives while it is busy", async () => {
  const kernel = testKernel();
  await new Promise<void>((resolve) => {
    void kernel.execute("for (let i = 1; i <= 500; i++) console.log(i); for (;;);", {
      onOutputsChange: (outputs) => printed({ outputs }).endsWith("500\n") && resolve(),
    });
  });
  expect(kernel.status).toBe("busy");
});

test("a million lines are cut to their head and tail", async () => {
  const reply = await testKernel().execute("for (let i = 1; i <= 1e6; i++) console.log(i); 'end'");
  const lines = printed(reply).trimEnd().split("\n");
  expect([lines.length, lines[9_999], lines[10_000], lines.at(-1)]).toEqual([
    10_100,
    "10000",
    "999901",
    "1000000",
  ]);
  expect(printed(reply, "stderr")).toContain("989,900 lines were left out.");
  expect(resultOf(reply)).toBe("'end'");
});

test.for([
  "console.log('x'.repeat(5e7))",
  "for (let i = 0; i < 5e4; i++) { console.log(i); console.error(i) }",
  "for (let i = 0; i < 2e4; i++) display(i)",
])("other floods are bounded too: %s", async (code) => {
  const reply = await testKernel().execute(code);
  expect(reply.outputs.length).toBeLessThan(1_010);
  expect(JSON.stringify(reply).length).toBeLessThan(600_000);
  expect(printed(reply, "stderr")).toMatch(/Too much output|left out/);
});

test.for([
  "wait.then(() => { throw new RangeError('late') })",
  "(async () => { await wait; throw new RangeError('late') })()",
  "setInterval(() => { if (go) { go = false; throw new RangeError('late') } }, 1)",
])("a late error appears under its own cell: %s", async (code) => {
  const kernel = testKernel();
  await kernel.execute("let go = false, release; const wait = new Promise((r) => (release = r))");
  let onOutput!: (output: Output) => void;
  const late = new Promise<Output>((resolve) => (onOutput = resolve));
  await kernel.execute(`${code}; undefined`, { onOutput });
  const next = await kernel.execute(
    "go = true; release(); await new Promise((r) => setTimeout(r, 30)); console.log(1)",
  );
  expect(await late).toMatchObject({ output_type: "error", ename: "RangeError", evalue: "late" });
  expect(next).toMatchObject({ status: "ok", outputs: [{ text: "1\n" }] });
});

test("a cell that runs again is rid of its earlier run's output", async () => {
  const kernel = testKernel();
  const seen: Output[] = [];
  await kernel.execute(
    "let go; void (async () => { await new Promise((r) => (go = r)); console.log('old') })()",
    { cellId: "a", onOutput: (output) => seen.push(output) },
  );
  const reply = await kernel.execute("go(); await new Promise(setTimeout)", { cellId: "a" });
  expect([seen, reply.outputs]).toEqual([[], []]);
});

test.for([
  ["process.exit(3)", "exited with code 3"],
  ["process.kill(process.pid, 'SIGKILL')", "crashed"],
  ["const all = []; for (;;) all.push(new Array(1e4).fill(0.5))", "out of memory"],
])("a worker that dies is reported and replaced: %s", async ([code, cause]) => {
  const kernel = testKernel({ heapMegabytes: 64 });
  const events: KernelEvent[] = [];
  kernel.subscribe((event) => events.push(event));
  const [dying, queued] = await Promise.all([kernel.execute(code), kernel.execute("1")]);
  expect(dying.error).toMatchObject({
    name: "KernelCrash",
    message: expect.stringContaining(cause),
  });
  expect(queued.status).toBe("interrupted");
  expect(events).toContainEqual({ type: "crash", message: dying.error?.message });
  expect(resultOf(await kernel.execute("1 + 1"))).toBe("2");
});

test("the status follows the work", async () => {
  const kernel = testKernel();
  const seen = [kernel.status];
  kernel.subscribe((event) => event.type === "status" && seen.push(event.status));
  await kernel.ready;
  await Promise.all([kernel.execute("1"), kernel.execute("2")]);
  await Promise.all([kernel.restart(), kernel.restart()]);
  await kernel.dispose();
  expect(seen).toEqual(["starting", "idle", "busy", "idle", "starting", "idle", "dead"]);
});

test("disposing leaves no call hanging", async () => {
  const kernel = testKernel();
  const { reply } = await startCell(kernel, "console.log(1); for (;;);");
  const variables = kernel.variables().catch(String);
  await kernel.dispose();
  expect((await reply).status).toBe("interrupted");
  expect(await variables).toContain("disposed");
  await expect(kernel.execute("1")).rejects.toThrow("disposed");
  await expect(kernel.restart()).rejects.toThrow("disposed");
});

test("variables are described without running getters", async () => {
  const kernel = testKernel();
  await kernel.execute(`const n = 1, data = new Float32Array([NaN, 1, -Infinity]), URL = { get bad() { throw 0 } };
    function f() {} type T = 1; const long = "x".repeat(1e6)`);
  expect(await kernel.variables()).toEqual([
    { name: "f", type: "function", preview: "[Function: f]" },
    { name: "n", type: "number", preview: "1" },
    {
      name: "data",
      type: "Float32Array",
      preview: "Float32Array(3) [ NaN, 1, -Infinity ]",
      dtype: "float32",
      shape: [3],
      bytes: 12,
      nanCount: 1,
      infinityCount: 1,
    },
    { name: "URL", type: "Object", preview: "{ bad: [Getter] }" },
    { name: "long", type: "string", preview: `'${"x".repeat(80)}'... 999920 more characters` },
  ]);
});

test("a steady stream of lines is announced once for each rest, and none is lost", async () => {
  let turns = 0;
  // Each turn of the cell waits for this, so the clock moves at a known line, and never otherwise.
  function list() {
    if (++turns === 100) vi.advanceTimersToNextTimer();
    return [];
  }
  const kernel = testKernel({ files: { list, read: () => undefined } });
  await kernel.ready;
  vi.useFakeTimers({ toFake: ["setTimeout"] });
  onTestFinished(() => void vi.useRealTimers());
  const lineCounts: number[] = [];
  await kernel.execute("for (let at = 0; at < 200; at++) { console.log(at); await files.list() }", {
    onOutputsChange: (outputs) => lineCounts.push(printed({ outputs }).split("\n").length - 1),
  });
  expect(lineCounts).toEqual([1, 100, 200]);
});
