import { constant, type Tensor } from "@halfstep/engine";
import { refuseSurplus } from "./arguments.ts";
import type { CellHost } from "./host.ts";
import sample from "./mnist-sample.json" with { type: "json" };

export interface LabelledImages {
  /** float32, `[n, 784]`: 28 rows of 28 pixels, from 0 (paper) to 1 (ink). */
  images: Tensor;
  /** int32, `[n]`: the digits. */
  labels: Tensor;
}

export interface Mnist {
  train: LabelledImages;
  test: LabelledImages;
}

export interface Datasets {
  /**
   * The first 10,000 training and 2,000 test digits of MNIST, by Yann LeCun, Corinna Cortes and
   * Christopher J. C. Burges.
   */
  mnist(): Promise<Mnist>;
}

async function unpack(base64: string): Promise<Uint8Array> {
  const text = atob(base64);
  const packed = new Uint8Array(text.length);
  for (let index = 0; index < text.length; index++) packed[index] = text.charCodeAt(index);
  const stream = new Blob([packed]).stream().pipeThrough(new DecompressionStream("gzip"));
  return new Uint8Array(await new Response(stream).arrayBuffer());
}

function labelledImages(bytes: Uint8Array, first: number, count: number): LabelledImages {
  const { pixels, train, test } = sample;
  const values = new Float32Array(count * pixels);
  for (let index = 0; index < values.length; index++) {
    values[index] = bytes[first * pixels + index] / 255;
  }
  const labelsAt = (train + test) * pixels + first;
  return {
    images: constant(values, { shape: [count, pixels] }),
    labels: constant(Int32Array.from(bytes.subarray(labelsAt, labelsAt + count))),
  };
}

export function createDatasets(host: CellHost): Datasets {
  let loaded: Mnist | undefined;
  return {
    async mnist(...surplus: unknown[]) {
      refuseSurplus("datasets.mnist", surplus, "no arguments. For fewer digits, slice its tensors");
      if (loaded === undefined) {
        const bytes = await unpack((await host.ask({ kind: "mnist" })) as string);
        loaded ??= {
          train: labelledImages(bytes, 0, sample.train),
          test: labelledImages(bytes, sample.train, sample.test),
        };
      }
      // Tensors cannot change, but a cell may well replace `train.images`.
      return { train: { ...loaded.train }, test: { ...loaded.test } };
    },
  };
}
