// What a sparse step costs as its table grows. It should follow the rows touched, and not the table.
import * as tf from "@halfstep/engine";
import { type Contender, race } from "./timing.ts";

export interface SparseRow {
  optimizer: string;
  mode: string;
  "1,000 rows (ms)": number;
  "200,000 rows (ms)": number;
  ratio: number;
}

const WIDTH = 32;
const ROWS_TOUCHED = 64;

interface Subject {
  readonly name: string;
  readonly dtype: tf.DType;
  make(): tf.train.Optimizer;
}

const SUBJECTS: readonly Subject[] = [
  {
    name: "GradientDescent",
    dtype: "float32",
    make: () => new tf.train.GradientDescentOptimizer(0.01),
  },
  { name: "Adagrad", dtype: "float32", make: () => new tf.train.AdagradOptimizer(0.01) },
  { name: "Ftrl", dtype: "float32", make: () => new tf.train.FtrlOptimizer(0.01) },
  {
    name: "Momentum, float16, master weights, loss scale",
    dtype: "float16",
    make: () =>
      new tf.train.LossScaleOptimizer(
        new tf.train.MomentumOptimizer(0.01, { masterWeights: true }),
        {
          initialScale: 128,
        },
      ),
  },
  {
    name: "Adam, which moves every row",
    dtype: "float32",
    make: () => new tf.train.AdamOptimizer(),
  },
];

function contender(subject: Subject, mode: string, rows: number): Contender {
  const ids = Array.from({ length: ROWS_TOUCHED }, (_, i) => (i * 7919) % rows);
  const makeTable = (): tf.Variable =>
    new tf.Variable(tf.fill([rows, WIDTH], 0.5, { dtype: subject.dtype }));
  const lossOf = (table: tf.Variable): tf.Tensor => tf.gather(table, ids).sub(1).square().mean();
  const optimizer = subject.make();
  if (mode === "graph") {
    const graph = new tf.Graph();
    const session = new tf.Session({ graph });
    const [step, init] = graph.asDefault(() => [
      optimizer.minimize(lossOf(makeTable())),
      tf.globalVariablesInitializer(),
    ]);
    const ready = session.run(init);
    return { name: subject.name, run: () => ready.then(() => session.run(step)) };
  }
  const table = makeTable();
  const step = (): tf.Tensor => optimizer.minimize(() => lossOf(table));
  const run = mode === "jit" ? tf.jit(step) : step;
  return { name: subject.name, run: () => run().item() };
}

/** Times a step on 64 rows of an embedding table, in a small table and in one 200 times as long. */
export async function measureSparse(): Promise<SparseRow[]> {
  const results: SparseRow[] = [];
  for (const subject of SUBJECTS) {
    for (const mode of ["eager", "jit", "graph"]) {
      const [small, large] = await race(
        [1000, 200_000].map((rows) => contender(subject, mode, rows)),
      );
      results.push({
        optimizer: subject.name,
        mode,
        "1,000 rows (ms)": small,
        "200,000 rows (ms)": large,
        ratio: large / small,
      });
    }
  }
  return results;
}
