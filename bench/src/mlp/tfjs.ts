import { createRequire } from "node:module";
import "@tensorflow/tfjs-backend-wasm";
import * as tfjs from "@tensorflow/tfjs-core";
import { ADAM, BATCH, BATCHES, CLASSES, cycle, INITIAL, INPUTS, type Step } from "./workload.ts";

// The core leaves its gradients for the full package to register, which is 220 MB more to install.
createRequire(import.meta.url)("@tensorflow/tfjs-core/dist/register_all_gradients.js");

export async function tfjsStep(): Promise<Step> {
  tfjs.enableProdMode();
  if (!(await tfjs.setBackend("wasm")))
    throw new Error("TensorFlow.js's wasm back end did not start.");
  const [w1, b1, w2, b2] = INITIAL.map(({ shape, values }) =>
    tfjs.variable(tfjs.tensor(values, shape)),
  );
  const adam = tfjs.train.adam(ADAM.learningRate, ADAM.beta1, ADAM.beta2, ADAM.epsilon);
  const next = cycle(
    BATCHES.map(({ images, labels }) => [
      tfjs.tensor(images, [BATCH, INPUTS]),
      tfjs.cast(tfjs.oneHot(tfjs.tensor1d(labels, "int32"), CLASSES), "float32"),
    ]),
  );
  return () => {
    const [images, targets] = next();
    const forward = (): tfjs.Scalar => {
      const hidden = tfjs.relu(tfjs.add(tfjs.matMul(images, w1), b1));
      return tfjs.losses.softmaxCrossEntropy(targets, tfjs.add(tfjs.matMul(hidden, w2), b2));
    };
    return tfjs.tidy(() => adam.minimize(forward, true, [w1, b1, w2, b2])!.dataSync()[0]);
  };
}
