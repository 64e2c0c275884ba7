// Philox4x32-10 (Salmon et al., 2011), keyed and counted as TensorFlow's stateless ops do it.
import { type Shape, sizeOf } from "../numeric/shape.ts";
import { type Builder, denseView } from "./builder.ts";
import { narrow, type Value } from "./value.ts";

const MULTIPLIERS = [0xd2511f53, 0xcd9e8d57];
const KEY_STEPS = [0x9e3779b9, 0xbb67ae85];
const SEED_KEY = [0x3ec8f720, 0x02461e29];

function philox(b: Builder, block: Value[], firstKey: Value[]): Value[] {
  let words = block;
  let key = firstKey;
  for (let round = 0; round < 10; round++) {
    const [w0, w1, w2, w3] = words;
    words = [
      b.xor(b.xor(b.mulHigh(w2, MULTIPLIERS[1]), w1), key[0]),
      b.mul(w2, MULTIPLIERS[1]),
      b.xor(b.xor(b.mulHigh(w0, MULTIPLIERS[0]), w3), key[1]),
      b.mul(w0, MULTIPLIERS[0]),
    ];
    key = key.map((word, i) => b.add(word, KEY_STEPS[i]));
  }
  return words;
}

/** The low and high words of each of the seed's two numbers, taken as 64-bit integers. */
function seedWords(b: Builder, seed: Value): Value[] {
  return [0, 1].flatMap((i) => {
    const number = b.reshape(narrow(seed, 0, i, 1), []);
    const wide = number.type === "i32" ? number : b.convert(number, "i64");
    const high = b.shr(wide, wide.type === "i32" ? 31 : 32);
    return [b.convert(wide, "u32"), b.convert(high, "u32")];
  });
}

/**
 * Random elements of a shape, drawn in blocks of four u32 words. `fromBlock` turns a block into
 * `perBlock` elements.
 */
export function drawRandom(
  b: Builder,
  seed: Value,
  shape: Shape,
  perBlock: number,
  fromBlock: (words: Value[]) => Value[],
): Value {
  const constants = SEED_KEY.map((word) => b.constant("u32", word));
  const mixed = philox(b, seedWords(b, seed), constants);
  const blocks = Math.ceil(sizeOf(shape) / perBlock);
  const counter = [b.convert(b.iota([blocks]), "u32"), b.constant("u32", 0), mixed[2], mixed[3]];
  const whole = denseView([blocks * perBlock]);
  const parts = fromBlock(philox(b, counter, mixed.slice(0, 2))).map((value, i) => ({
    value,
    place: narrow(whole, 0, i, blocks, perBlock),
  }));
  return b.reshape(narrow(b.assemble(whole.shape, parts), 0, 0, sizeOf(shape)), shape);
}

/** A word's low 23 bits over 2^23. */
export function toUnitInterval(b: Builder, word: Value): Value {
  return b.sub(b.bitcast(b.or(b.and(word, 0x7fffff), 0x3f800000), "f32"), 1);
}

/** f32 values in [0, 1). */
export function drawUniform(b: Builder, seed: Value, shape: Shape): Value {
  return drawRandom(b, seed, shape, 4, (words) => words.map((word) => toUnitInterval(b, word)));
}
