export {
  elu,
  gelu,
  leakyRelu,
  logSoftmax,
  relu,
  relu6,
  silu,
  silu as swish,
  softmax,
} from "../ops/activations.ts";
export {
  sigmoidCrossEntropyWithLogits,
  softmaxCrossEntropyWithLogits,
  sparseSoftmaxCrossEntropyWithLogits,
} from "../ops/cross-entropy.ts";
export { topK } from "../ops/sort.ts";
export { sigmoid, softplus, tanh } from "../ops/transcendental.ts";
