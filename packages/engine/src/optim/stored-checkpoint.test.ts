import { readFileSync } from "node:fs";
import { expect, test } from "vitest";
import { checkpointedRun } from "../../test/checkpointed-run.ts";
import * as tf from "../index.ts";

const stored = (step: number) =>
  tf.io.decodeSafetensors(
    readFileSync(
      new URL(`../../test/fixtures/checkpoint-v1-step${step}.safetensors`, import.meta.url),
    ),
  );
const contents = (checkpoint) =>
  Object.fromEntries(
    Object.entries<tf.Tensor>(checkpoint).map(([key, x]) => [key, [x.dtype, x.arraySync()]]),
  );

test("a version 1 file restores whole, and training goes on as it did for its writer", async () => {
  const { state, train } = checkpointedRun(tf, 2);
  await tf.train.restoreCheckpoint(stored(3), state);
  expect(contents(await tf.train.saveCheckpoint(state))).toEqual(contents(stored(3)));
  train(3);
  expect(contents(await tf.train.saveCheckpoint(state))).toEqual(contents(stored(6)));
});
