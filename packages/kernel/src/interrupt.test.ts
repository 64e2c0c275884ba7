import { expect, test } from "vitest";
import { printed, resultOf, sharedKernel, startCell, testKernel } from "../test/harness.ts";

const shared = sharedKernel();

const SET_UP = `let kept = 1, after = false;
const sleep = (ms) => new Promise((resolve) => setTimeout(resolve, ms));
function spin() { for (;;); }`;

test.for([
  "while (true) {}",
  "do ; while (true)",
  "spin()",
  "for (const _ of (function* () { while (true) yield })());",
  "[...{ [Symbol.iterator]: () => ({ next: () => ({}) }) }]",
  "const fib = (n) => (n < 2 ? n : fib(n - 1) + fib(n - 2)); fib(99)",
  "Array.from({ length: 1e9 }, () => new Float64Array(1e4).sort().length)",
  "class A { static { while (true); } }",
  "while (true) await null",
  "await new Promise(() => {})",
  "await sleep(1e9)",
  "for await (const _ of (async function* () { while (true) yield })());",
  "await new Promise(function again() { Promise.resolve().then(again) })",
  "await new Promise(() => setTimeout(spin))",
  "while (true) try { spin() } catch {}",
  "try { spin() } catch { after = true }",
  "(() => { try { spin() } finally { return } })()",
  "for (;;) try { spin() } finally { continue }",
  "await (async () => spin())().catch(() => (after = true))",
  "new Promise(spin).catch(() => {})",
  "await Promise.allSettled([1, 2].map(async () => spin()))",
  "for (;;) console.log('more')",
  "console.log({ [Symbol.for('nodejs.util.inspect.custom')]: spin })",
  "tf.jit(spin)()",
  "new tf.Graph().asDefault(spin)",
  "tf.autocast('float16', () => tf.grad(spin)(tf.constant(1)))",
  "[2, 1].sort(spin)",
  "JSON.stringify({ toJSON: spin })",
  "for (const _ of ui.progress(1e15));",
  "let kept = spin()",
  "let [kept, other = spin()] = [2]",
])("an interrupt stops %s, and keeps the variables", async (code) => {
  await shared.execute(SET_UP);
  const { reply } = await startCell(shared, `console.log("go");\n${code}\n;after = true`);
  await shared.interrupt();
  expect(await reply).toMatchObject({ status: "interrupted" });
  expect((await reply).outputs.map(({ output_type }) => output_type)).not.toContain("error");
  const state = await shared.execute(
    "for (let i = 0; i < 1e6; i++); await sleep(5); tf.ones([1, 1]).matmul([[kept]]).item() + ' ' + after",
  );
  expect(resultOf(state)).toBe("'1 false'");
});

test.for([
  ["resolve", "await gate"],
  ["resolve", "await gate.then(() => (woke = true))"],
  ["reject", "try { await gate } catch { woke = true }"],
  ["resolve", "await (async () => { await gate; woke = true })()"],
  ["resolve", "for await (const _ of [gate]) woke = true"],
])("an interrupted cell stays stopped when its promise comes to %s: %s", async ([how, code]) => {
  await shared.execute(
    "let woke = false, resolve, reject; const gate = new Promise((...both) => ([resolve, reject] = both))",
  );
  await startCell(shared, `console.log("go"); ${code}; woke = true`);
  await shared.interrupt();
  const reply = await shared.execute(`${how}(); await new Promise(setTimeout); woke`);
  expect(resultOf(reply)).toBe("false");
  expect(reply.outputs).toHaveLength(1);
});

test("a finally block cleans up", async () => {
  await startCell(
    shared,
    "let open = true; try { console.log(1); for (;;); } finally { open = false }",
  );
  await shared.interrupt();
  expect(resultOf(await shared.execute("open"))).toBe("false");
});

test("it ends that cell's timers, and no others", async () => {
  const kernel = testKernel();
  await kernel.execute("let earlier = 0, own = 0; setInterval(() => earlier++, 1)");
  await startCell(kernel, "setInterval(() => console.log(++own), 1); await new Promise(() => {})");
  await kernel.interrupt();
  const reply = await kernel.execute(`const [a, b] = [earlier, own];
    while (earlier < a + 5) await new Promise(setTimeout);
    own - b`);
  expect(resultOf(reply)).toBe("0");
});

test("it frees a worker that a finished cell's timer keeps busy", async () => {
  // The timer is set when this list arrives, which is after the cell's reply.
  let reply!: Promise<unknown>;
  const kernel = testKernel({ files: { list: () => reply.then(() => []), read: () => undefined } });
  const code =
    "const kept = 1; void files.list().then(() => setTimeout(() => { console.log(1); for (;;); }))";
  await new Promise((onOutput) => (reply = kernel.execute(code, { onOutput })));
  await kernel.interrupt();
  expect(resultOf(await kernel.execute("for (let i = 0; i < 1e6; i++); kept"))).toBe("1");
});

test("it cancels the queue, and leaves later cells alone", async () => {
  const kernel = testKernel();
  await kernel.ready;
  const [running, queued] = [kernel.execute("for (;;);"), kernel.execute("const no = 1")];
  const interrupts = [kernel.interrupt(), kernel.interrupt()];
  const later = kernel.execute("for (let i = 0; i < 2e7; i++); typeof no");
  await Promise.all(interrupts);
  expect(await running).toMatchObject({ status: "interrupted", executionCount: 1 });
  expect(await queued).toEqual({ status: "interrupted", executionCount: null, outputs: [] });
  expect(resultOf(await later)).toBe("'undefined'");
});

test("on an idle kernel it does nothing", async () => {
  const kernel = testKernel();
  await kernel.ready;
  await kernel.interrupt();
  expect(resultOf(await kernel.execute("for (let i = 0; i < 2e7; i++); 1"))).toBe("1");
});

test("what cannot be stopped is reported, and a restart ends it", async () => {
  const kernel = testKernel();
  const { reply } = await startCell(kernel, "const x = 1; eval('console.log(1); for (;;);')");
  expect(await kernel.interrupt()).toBe(false);
  await kernel.restart();
  expect(printed(await reply)).toBe("1\n");
  expect((await reply).status).toBe("interrupted");
  const next = await kernel.execute("typeof x");
  expect([resultOf(next), next.executionCount]).toEqual(["'undefined'", 1]);
  expect(kernel.status).toBe("idle");
});
