import { checkInteger } from "../numeric/options.ts";
import { embeddingLookup } from "../ops/network.ts";
import type { Variable } from "../state/variable.ts";
import { toInitializer, type WeightInitializer } from "./by-name.ts";
import { defineLayer, inputShapeOf, readArguments, type WeightedLayerOptions } from "./define.ts";
import type { Layer } from "./layer.ts";

export interface EmbeddingOptions extends WeightedLayerOptions {
  /** Uniform within ±0.05 by default. */
  embeddingsInitializer?: WeightInitializer;
  /** Fixes the first values. Without it, they come from the global stream. */
  seed?: number;
  /** Short for `inputShape: [inputLength]`. */
  inputLength?: number;
}

export interface EmbeddingLayer extends Layer {
  readonly embeddings: Variable;
}

/** A learned vector of `outputDim` values for each whole number below `inputDim`. It is float32 unless given a dtype. */
export function embedding(
  inputDim: number,
  outputDim: number,
  options?: EmbeddingOptions,
): EmbeddingLayer;
export function embedding(
  options: EmbeddingOptions & { inputDim: number; outputDim: number },
): EmbeddingLayer;
export function embedding(...args: unknown[]): EmbeddingLayer {
  const kind = "embedding";
  const sizes = ["inputDim", "outputDim"] as const;
  const options = readArguments<EmbeddingOptions & Record<(typeof sizes)[number], number>>(
    kind,
    args,
    sizes,
    ["embeddingsInitializer", "seed", "inputLength", "trainable"],
  );
  const { embeddingsInitializer = "randomUniform", seed, inputLength } = options;
  const inputShape = inputShapeOf(kind, options, ["inputLength", inputLength]);
  const shape = sizes.map((size) => checkInteger(kind, size, options[size], 1));
  const initializer = toInitializer(kind, "embeddingsInitializer", embeddingsInitializer, seed);
  return defineLayer(
    kind,
    { ...options, inputShape },
    {
      weightNames: ["embeddings"],
      takesIndices: true,
      weightsFor: () => ({ embeddings: { shape, initializer } }),
      forward: (ids, { embeddings }) => embeddingLookup(embeddings, ids),
    },
  );
}
