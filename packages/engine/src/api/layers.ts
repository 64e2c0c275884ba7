export { embedding } from "../layers/embedding.ts";
export type { Layer } from "../layers/layer.ts";
export { layerNorm, layerNorm as layerNormalization } from "../layers/layer-norm.ts";
export { conv2d, dense } from "../layers/linear.ts";
export { type Sequential, sequential } from "../layers/sequential.ts";
export { dropout, flatten, maxPooling2d } from "../layers/weightless.ts";
