import { race } from "../timing.ts";
import { halfstepStep } from "./halfstep.ts";
import { jaxStep } from "./jax.ts";
import { tfjsStep } from "./tfjs.ts";
import type { Step } from "./workload.ts";

export interface MlpRow {
  name: string;
  milliseconds: number;
  /** How many times faster than the faster peer in float32. */
  speedup: number;
  /** The loss at the step where all are compared. */
  loss: number;
}

const CHECKED_STEP = 20;
/** TensorFlow.js puts Adam's epsilon after the bias correction, and bfloat16 holds 3 digits. */
const LOSS_TOLERANCE = 0.03;

async function lossAtCheckedStep(step: Step): Promise<number> {
  for (let i = 1; i < CHECKED_STEP; i++) await step();
  return step();
}

export async function measureMlp(): Promise<MlpRow[]> {
  const peers = [
    { name: "TensorFlow.js (wasm), float32", run: await tfjsStep() },
    { name: "jax-js (wasm, jit), float32", run: await jaxStep() },
  ];
  const contenders = [
    ...peers,
    ...["float32", "float16", "bfloat16"].map((dtype) => ({
      name: `Halfstep (jit), ${dtype}`,
      run: halfstepStep(dtype),
    })),
    { name: "Halfstep (eager), float32", run: halfstepStep("float32", false) },
  ];
  const losses: number[] = [];
  for (const { name, run } of contenders) {
    const loss = await lossAtCheckedStep(run);
    losses.push(loss);
    if (Math.abs(loss - losses[0]) <= LOSS_TOLERANCE) continue;
    throw new Error(
      `${name} has loss ${loss} at step ${CHECKED_STEP}, and ${peers[0].name} ${losses[0]}.`,
    );
  }
  const times = await race(contenders);
  const fastestPeer = Math.min(...times.slice(0, peers.length));
  return contenders.map(({ name }, i) => ({
    name,
    milliseconds: times[i],
    speedup: fastestPeer / times[i],
    loss: losses[i],
  }));
}
