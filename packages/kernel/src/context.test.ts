// However a cell ends, the next one finds the engine's ambient state as it was.
import { beforeEach, expect, test } from "vitest";
import { printed, resultOf, sharedKernel, startCell } from "../test/harness.ts";

const kernel = sharedKernel();

const SET_UP = `
const graph = new tf.Graph();
const gate = graph.asDefault(() => tf.noOp());
const weights = () => tf.variableScope("model", { reuse: "auto" }, () => tf.getVariable("w", [2]));
const trained = weights();
trained.assign([3, 4]);
function spin() { tf.random.uniform([]); weights(); console.log("inside"); for (;;); }
async function hang() { tf.random.uniform([]); weights(); console.log("inside"); await new Promise(() => {}); }
function state() {
  const x = tf.ones([1, 1]);
  let traces = 0;
  const compiled = tf.jit(() => (traces++, x.add(1)));
  compiled(), compiled();
  const node = graph.asDefault(() => tf.noOp());
  return JSON.stringify({
    isEager: tf.executingEagerly(),
    name: x.name,
    dtype: x.matmul(x).dtype,
    scope: String(tf.getVariableScope()),
    weights: weights() === trained && trained.arraySync(),
    traces,
    placement: [node.device, node.controlInputs.length],
  });
}`;

const CLEAN = JSON.stringify({
  isEager: true,
  name: "ones:0",
  dtype: "float32",
  scope: "<tf.VariableScope '' reuse=false>",
  weights: [3, 4],
  // An observer that was left on would have it run op by op, each time.
  traces: 1,
  placement: ["", 0],
});

beforeEach(async () => void resultOf(await kernel.execute(SET_UP)), 60_000);

async function expectClean() {
  expect(printed(await kernel.execute("console.log(state())")).trim()).toBe(CLEAN);
}

async function interrupt(code: string) {
  const { reply } = await startCell(kernel, code);
  await kernel.interrupt();
  expect(await reply).toMatchObject({ status: "interrupted" });
}

const WAITING_COMPARES = [
  "await tf.precision.compare(hang)",
  "await tf.precision.compare((dtype) => (dtype === 'float16' ? hang() : 1))",
  "await tf.precision.diagnose(() => tf.precision.compare(hang))",
];

test.for([
  "tf.nameScope('a', spin)",
  "tf.variableScope('', { reuse: 'auto', dtype: 'float32' }, spin)",
  "tf.bfloat16Scope(spin)",
  "tf.autocast('float16', spin)",
  "graph.asDefault(() => tf.device('/job:ps', () => tf.controlDependencies([gate], spin)))",
  "tf.jit(spin)()",
  "tf.grad(spin)(tf.constant(1))",
  "tf.grad((x) => tf.customGradient((y) => [y.add(1), spin])(x))(tf.constant(1))",
  "tf.getVariable('other', { shape: [], initializer: spin })",
  "new tf.train.AdamOptimizer(0.1).minimize(spin)",
  "viz.ranges(spin)",
  "await tf.precision.compare(spin)",
  "await tf.precision.diagnose(spin)",
  "await tf.precision.diagnose(hang)",
  ...WAITING_COMPARES,
])("an interrupt in %s leaves no state behind", async (code) => {
  await interrupt(code);
  await expectClean();
});

// Not so `diagnose` alone, whose callback runs once and for real: its draws count, as its steps do.
test.for(WAITING_COMPARES)(
  "an interrupt in %s leaves the random stream where it was",
  async (code) => {
    const draw = "tf.random.uniform([]).item()";
    const expected = resultOf(await kernel.execute(`tf.random.setSeed(1); ${draw}`));
    await kernel.execute("tf.random.setSeed(1)");
    await interrupt(code);
    expect(resultOf(await kernel.execute(draw))).toBe(expected);
  },
);

test("a cell that fails while a compare waits leaves no state behind", async () => {
  const reply = await kernel.execute(
    "await Promise.all([tf.precision.compare(hang), Promise.reject(new Error('no'))])",
  );
  expect(reply.status).toBe("error");
  await expectClean();
});

test("a compare that its cell left waiting ends with the next cell, and never resumes", async () => {
  await kernel.execute(`
    var resume;
    void tf.precision.compare(async () => {
      await new Promise((resolve) => (resume = resolve));
      return weights().assign([0, 0]);
    });`);
  await expectClean();
  const reply = await kernel.execute(
    "resume(); await new Promise((resolve) => setTimeout(resolve))",
  );
  expect(reply.outputs.map(({ output_type }) => output_type)).not.toContain("error");
  await expectClean();
});

test("a cluster's session runs after an interrupted diagnose", { timeout: 60_000 }, async () => {
  await kernel.execute(`
    const cluster = await tf.train.createLocalCluster({ workers: 1, ps: 0 });
    const sum = graph.asDefault(() => tf.add(1, 2));
    const session = new tf.Session({ graph, target: cluster.workers[0].target });`);
  await interrupt("await tf.precision.diagnose(hang)");
  const reply = await kernel.execute("(await session.run(sum)).item()");
  expect(resultOf(reply)).toBe("3");
  await kernel.execute("await cluster.close()");
});
