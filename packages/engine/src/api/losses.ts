export {
  absoluteDifference,
  absoluteDifference as meanAbsoluteError,
  cosineDistance,
  hingeLoss,
  huberLoss,
  klDivergence,
  logLoss,
  meanSquaredError,
  sigmoidCrossEntropy,
  softmaxCrossEntropy,
  sparseSoftmaxCrossEntropy,
} from "../layers/losses.ts";
export { Reduction } from "../layers/reduction.ts";
