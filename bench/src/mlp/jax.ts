import { defaultDevice, init, jit, nn, numpy as np, valueAndGrad } from "@jax-js/jax";
import { ADAM, BATCH, BATCHES, CLASSES, cycle, INITIAL, INPUTS, type Step } from "./workload.ts";

type State = Record<"weights" | "m" | "v", np.Array[]>;

function loss([w1, b1, w2, b2]: np.Array[], images: np.Array, targets: np.Array): np.Array {
  const logits = np.dot(nn.relu(np.dot(images, w1).add(b1)), w2).add(b2);
  return nn
    .logSoftmax(logits)
    .mul(targets)
    .sum()
    .mul(-1 / BATCH);
}

/** Adam is written out, as jax-js's optimizer package does not install with this version. */
function train(
  state: State,
  rate: np.Array,
  images: np.Array,
  targets: np.Array,
): [np.Array, State] {
  const { beta1, beta2, epsilon } = ADAM;
  const [value, grads] = valueAndGrad(loss)(
    state.weights.map((w) => w.ref),
    images,
    targets,
  );
  const m = state.m.map((old, i) => old.mul(beta1).add(grads[i].ref.mul(1 - beta1)));
  const v = state.v.map((old, i) => old.mul(beta2).add(np.square(grads[i]).mul(1 - beta2)));
  const weights = state.weights.map((w, i) =>
    w.sub(m[i].ref.mul(rate.ref).div(np.sqrt(v[i].ref).add(epsilon))),
  );
  rate.dispose();
  return [value, { weights, m, v }];
}

export async function jaxStep(): Promise<Step> {
  await init("wasm");
  defaultDevice("wasm");
  const zeros = (): np.Array[] => INITIAL.map(({ shape }) => np.zeros(shape));
  let state: State = {
    weights: INITIAL.map(({ shape, values }) => np.array(values, { shape })),
    m: zeros(),
    v: zeros(),
  };
  const next = cycle(
    BATCHES.map(({ images, labels }) => {
      const targets = Float32Array.from({ length: BATCH * CLASSES }, (_, i) =>
        Number(labels[Math.floor(i / CLASSES)] === i % CLASSES),
      );
      return [
        np.array(images, { shape: [BATCH, INPUTS] }),
        np.array(targets, { shape: [BATCH, CLASSES] }),
      ];
    }),
  );
  const step = jit(train);
  let count = 0;
  return async () => {
    count++;
    const rate =
      (ADAM.learningRate * Math.sqrt(1 - ADAM.beta2 ** count)) / (1 - ADAM.beta1 ** count);
    const [images, targets] = next();
    const [value, updated] = step(state, np.array(rate), images.ref, targets.ref);
    state = updated;
    return (await value.data())[0];
  };
}
