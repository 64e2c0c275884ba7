// Random steps, called among random changes to their state, must do under jit what they do eagerly.
import fc from "fast-check";
import { expect, test } from "vitest";
import { plain } from "../../test/plain.ts";
import * as tf from "../index.ts";

const scalar = (value) => tf.constant(value);

class Holder {
  [key: string]: any;
  h = scalar(0.5);
  gain = 0.5;
  inner = { h: scalar(2) };
}

function makeWorld() {
  tf.random.setSeed(1);
  const model = tf.layers.sequential([tf.layers.dense(1), tf.layers.dropout(0.5)], {
    inputShape: [1],
  });
  const optimizer = new tf.train.LossScaleOptimizer(new tf.train.MomentumOptimizer(0.125), {
    growthSteps: 2,
  });
  const state: any = {
    h: scalar(1),
    count: 0,
    training: false,
    list: [scalar(3)],
    other: { h: scalar(4) },
  };
  Object.assign(state, { self: state, map: new Map([["h", scalar(5)]]), bytes: Uint8Array.of(1) });
  return { model, optimizer, state, holder: new Holder(), w: new tf.Variable(1), dtype: null };
}

/** Each runs inside the step or between calls. The step gets `state` as an argument and `holder` as `this`. */
const ACTIONS: Record<string, (world: any) => unknown> = {
  train: ({ optimizer, model, w, state }) =>
    optimizer.minimize(
      () =>
        model(state.h.reshape([1, 1]), { training: state.training })
          .cast("float32")
          .mul(w)
          .tanh(),
      { varList: [w, ...model.trainableVariables] },
    ),
  trainAll: ({ optimizer, model, w }) =>
    optimizer.minimize(() =>
      model([[1]])
        .cast("float32")
        .add(w)
        .sin(),
    ),
  readRate: ({ optimizer }) => optimizer.learningRate,
  scaleRate: ({ optimizer }) =>
    typeof optimizer.learningRate === "number" && (optimizer.learningRate *= 0.9),
  setRate: ({ optimizer }) => (optimizer.learningRate = 0.1),
  setTensorRate: ({ optimizer, state }) => (optimizer.learningRate = state.h.sin().div(8)),
  setSchedule: ({ optimizer }) => void (optimizer.learningRate = tf.train.cosineDecay(0.1, 5)),
  setLossScale: ({ optimizer }) => optimizer.lossScale.assign(4),
  toggleModel: ({ model }) => (model.trainable = !model.trainable),
  freezeKernel: ({ model }) => (model.variables[0].trainable = false),
  thawLayer: ({ model }) => (model.layers[0].trainable = true),
  addLayer: ({ model }) => model.layers.length < 4 && model.add(tf.layers.dense(1)).layers.length,
  draw: () => tf.random.uniform([]),
  setSeed: () => tf.random.setSeed(2),
  toggleTraining: ({ state }) => (state.training = !state.training),
  count: ({ state }) => state.count++,
  advance: ({ state }) => (state.h = state.self.h.add(state.other.h).cos()),
  alias: ({ state }) => void (state.other = state),
  unalias: ({ state }) => (state.other = { h: state.h }),
  push: ({ state }) => state.list.push(state.h.neg()),
  shift: ({ state }) => state.list.shift(),
  updateMap: ({ state }) => state.map.set("h", state.map.get("h").sub(state.h)),
  readBytes: ({ state }) => state.h.mul(state.bytes[0]),
  writeBytes: ({ state }) => state.bytes[0]++,
  advanceField: ({ holder }) => (holder.h = holder.h.mul(holder.gain).add(holder.inner.h)),
  setGain: ({ holder }) => (holder.gain = -holder.gain),
  advanceInner: ({ holder, state }) => (holder.inner.h = holder.inner.h.add(state.h)),
  shareInner: ({ holder, state }) => void (holder.inner = state.other),
  swap: ({ holder, state }) => ([holder.h, state.h] = [state.h, holder.h]),
  toggleField: ({ holder }) =>
    "extra" in holder ? delete holder.extra : (holder.extra = holder.h),
};

const action = fc.constantFrom(...Object.keys(ACTIONS));
const event = fc.oneof(
  { weight: 5, arbitrary: fc.constant("call") },
  { weight: 4, arbitrary: action },
  fc.constant("toggleAutocast"),
);

function play(jit, body: string[], events: string[]) {
  const world = makeWorld();
  const step = jit(function (this: Holder, state) {
    return body.map((name) => ACTIONS[name]({ ...world, state, holder: this }));
  });
  return events.map((name) => {
    let result;
    if (name === "toggleAutocast") world.dtype = world.dtype ? null : "bfloat16";
    else if (name !== "call") ACTIONS[name](world);
    else result = tf.autocast(world.dtype, () => step.call(world.holder, world.state));
    const { model, optimizer, state, holder, w } = world;
    const variables = [w, ...model.variables].map((each) => [each, each.trainable]);
    return plain([result, state, holder, variables, optimizer.learningRate, optimizer.lossScale]);
  });
}

test("jit does what eager does", { timeout: 120_000 }, () => {
  const property = fc.property(
    fc.array(action, { minLength: 1, maxLength: 5 }),
    fc.array(event, { minLength: 8, maxLength: 16 }),
    (body, events) => {
      expect(play(tf.jit, body, events)).toEqual(play((f) => f, body, events));
    },
  );
  fc.assert(property, { seed: Number(process.env.HALFSTEP_SEED ?? 1), numRuns: 200 });
});
