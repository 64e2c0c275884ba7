// Prints a hash of the JavaScript, WebAssembly and WGSL that each test program compiles to. Run it
// before and after a refactoring, and compare: `npx tsx packages/engine/test/kernel-snapshot.ts`.
import { createHash } from "node:crypto";
import { inspect } from "node:util";
import { cpuBackend } from "../src/backends/cpu.ts";
import { compileToJs } from "../src/backends/js/kernels.ts";
import { prepareWasm } from "../src/backends/wasm/executor.ts";
import { Heap } from "../src/backends/wasm/heap.ts";
import { placeSteps } from "../src/backends/webgpu/placement.ts";
import { shadersFor } from "../src/backends/webgpu/wgsl/shader.ts";
import { withBackend } from "../src/core/backend.ts";
import * as tf from "../src/index.ts";
import type { Program } from "../src/ir/program.ts";
import { OWN, PORTABLE } from "./graph-programs.ts";
import { build, X } from "./graphs.ts";
import { EVERY_OPTIMIZER, makeOptimizer } from "./optimizers.ts";
import { ROUGH_STEPS, SMOOTH_STEPS } from "./programs.ts";

const generated = { js: new Set<string>(), wasm: new Set<string>(), wgsl: new Set<string>() };

// oxlint-disable-next-line typescript/unbound-method -- it is called with its heap below
const compileModule = Heap.prototype.compile;
Heap.prototype.compile = function (assemble, description, key) {
  generated.wasm.add(assemble(description).toBytes().join());
  return compileModule.call(this, assemble, description, key);
};

function prepare(program: Program) {
  const placements = placeSteps(program);
  program.steps.forEach((step, i) => {
    const { kernel, buffers } = step;
    if (kernel.kind === "host") return;
    generated.js.add(
      String(compileToJs(kernel, buffers.length)) +
        inspect(step, { depth: null, maxArrayLength: null }),
    );
    if (placements[i] === "host") return;
    const { shaders } = shadersFor(step, program.buffers, { isSoftware: false, mostBindings: 8 });
    for (const { source } of shaders) generated.wgsl.add(source);
  });
  return prepareWasm(program);
}

/** Runs the callback as compiled for the CPU, and as for a GPU, which has no float64. */
function snapshot(name: string, callback: () => unknown) {
  for (const hasFloat64 of [true, false]) {
    tf.random.setSeed(1);
    withBackend({ ...cpuBackend, key: `${name} ${hasFloat64}`, hasFloat64, prepare }, callback);
  }
  const hashes = Object.entries(generated).map(([language, sources]) => {
    const hash = createHash("sha256").update([...sources].join("\n"));
    const summary = `${language} ${sources.size} ${hash.digest("hex").slice(0, 12)}`;
    sources.clear();
    return summary;
  });
  console.log(`${name}: ${hashes.join(", ")}`);
}

function eagerlyAndCompiled(name: string, makeStep: () => () => unknown) {
  snapshot(`${name}, eager`, () => makeStep()());
  snapshot(`${name}, jit`, () => tf.jit(makeStep())());
}

for (const dtype of ["float32", "float16"]) {
  for (const [name, step] of Object.entries({ ...SMOOTH_STEPS, ...ROUGH_STEPS })) {
    eagerlyAndCompiled(`${name} ${dtype}`, () => {
      const [a, b] = [0, 1].map((seed) => tf.random.normal([9, 12], { dtype, seed }));
      return () => [step(a, b, 1), tf.grad((x) => step(x, b, 1).add(x).square().sum())(a)];
    });
  }
  for (const name of EVERY_OPTIMIZER) {
    eagerlyAndCompiled(`${name} ${dtype}`, () => {
      const weights = new tf.Variable(tf.ones([6, 4], dtype));
      const optimizer = makeOptimizer(name, 0.01);
      return () => optimizer.minimize(() => weights.square().sum(), { varList: [weights] });
    });
  }
}

const PRECISIONS = {
  float32: (loss) => loss(),
  bfloat16: (loss) => tf.autocast("bfloat16", loss),
  float16: (loss) => tf.autocast("float16", loss),
  fp8: (loss) => tf.autocast("float8_e4m3fn", { scaling: "perTensor" }, loss),
};
for (const [name, inPrecision] of Object.entries(PRECISIONS)) {
  eagerlyAndCompiled(`layers ${name}`, () => {
    const { conv2d, dense, dropout, embedding, flatten, layerNorm, maxPooling2d } = tf.layers;
    const model = tf.layers.sequential([
      embedding(10, 4),
      conv2d(4, 3, { activation: "relu" }),
      maxPooling2d(2),
      flatten(),
      layerNorm(),
      dropout(0.1),
      dense(5),
    ]);
    const tokens = tf.ones([8, 6, 6], "int32");
    const labels = tf.ones([8], "int32");
    const loss = () =>
      tf.losses.sparseSoftmaxCrossEntropy(labels, model(tokens, { training: true }));
    loss();
    const optimizer = new tf.train.AdamOptimizer(0.01);
    return () => optimizer.minimize(() => inPrecision(loss));
  });
}

for (const [name, program] of Object.entries({ ...PORTABLE, ...OWN })) {
  snapshot(`graph: ${name}`, () => {
    const { graph, fetches } = build(program);
    const session = new tf.Session({ graph });
    // A local session has compiled and run by the time that `run` returns its promise.
    void session.run("init");
    void session.run(fetches, { feedDict: { x: X } });
  });
}
