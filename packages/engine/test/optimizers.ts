import * as tf from "../src/index.ts";

export const FLOATS = ["float16", "bfloat16", "float32", "float64"];

const adam = { beta2: 0.99, epsilon: 1e-3 };
const penalties = { l1RegularizationStrength: 0.01, l2RegularizationStrength: 0.02 };

/** The ten-line rule of the manual. */
export const SignumOptimizer = tf.train.defineOptimizer({
  name: "Signum",
  hyperparameters: { beta: 0.9 },
  slots: { mean: 0 },
  step({ grad, learningRate, beta }, slots) {
    const mean = slots.mean.mul(beta).add(grad.mul(tf.sub(1, beta)));
    return { update: tf.sign(mean).mul(learningRate), slots: { mean } };
  },
});

/** Options with which each optimizer is healthy in 16 bits. */
const HEALTHY = {
  GradientDescent: {},
  Momentum: { useNesterov: true },
  Adagrad: {},
  AdagradDA: penalties,
  Adadelta: { epsilon: 1e-3 },
  Adam: adam,
  RMSProp: { centered: true, momentum: 0.5, epsilon: 1e-3 },
  Ftrl: penalties,
  ProximalGradientDescent: penalties,
  ProximalAdagrad: penalties,
  AdamW: adam,
  AMSGrad: adam,
  Adamax: adam,
  Nadam: adam,
  Lion: { weightDecay: 0.1 },
  LAMB: adam,
  Muon: adam,
  Signum: {},
};

export const EVERY_OPTIMIZER = Object.keys(HEALTHY);
export const TOUCH_ALL_ROWS = ["Adam", "AdamW", "AMSGrad", "Nadam", "LAMB", "Muon"];

export function makeOptimizer(name: string, rate: any, options = {}): tf.train.Optimizer {
  const Class = name === "Signum" ? SignumOptimizer : tf.train[`${name}Optimizer`];
  return new Class(rate, { ...HEALTHY[name], ...options });
}

export const slotsOf = (optimizer: tf.train.Optimizer, variable: tf.Variable) =>
  Object.fromEntries(
    optimizer
      .getSlotNames()
      .map((name) => [name, optimizer.getSlot(variable, name)])
      .filter(([, slot]) => slot !== null),
  ) as Record<string, tf.Variable>;

/** Everything that a step may change, as plain values. */
export const stateOf = (optimizer: tf.train.Optimizer, variable: tf.Variable) => ({
  weight: variable.arraySync(),
  iterations: optimizer.iterations.item(),
  slots: Object.entries(slotsOf(optimizer, variable)).map(([name, x]) => [name, x.arraySync()]),
});

export interface Training {
  /** Takes one step, on inputs shaped as the examples were. */
  step: (...inputs: tf.Tensor[]) => Promise<unknown>;
  read: (tensor: tf.Tensor) => Promise<tf.Tensor>;
  session?: tf.Session;
}

type Build<Made> = () => Made & { step: (...inputs: tf.Tensor[]) => unknown };
type Trainer = <Made>(
  build: Build<Made>,
  examples?: tf.Tensor[],
) => Promise<Omit<Made, "step"> & Training>;

const direct =
  (wrap): Trainer =>
  async (build) => {
    const made = build();
    const step = wrap(made.step);
    return {
      ...made,
      step: async (...inputs) => step(...inputs),
      read: async (x) => tf.identity(x),
    };
  };

/** Builds variables and a step once, and then takes that step again and again. */
export const TRAINERS: Record<string, Trainer> = {
  eager: direct((step) => step),
  jit: direct(tf.jit),
  async graph(build, examples = []) {
    const graph = new tf.Graph();
    const session = new tf.Session({ graph });
    const { made, fed, operation, init } = graph.asDefault(() => {
      const made = build();
      const fed = examples.map((x) => tf.placeholder(x.dtype, { shape: x.shape.map(() => null) }));
      return { made, fed, operation: made.step(...fed), init: tf.globalVariablesInitializer() };
    });
    await session.run(init);
    return {
      ...made,
      session,
      step: (...inputs) => session.run(operation, { feedDict: fed.map((p, i) => [p, inputs[i]]) }),
      read: (x) => session.run(x),
    };
  },
};
