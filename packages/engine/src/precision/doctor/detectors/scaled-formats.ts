// A scaled format rounds coarsely on purpose. The fault is a scale that does not fit its block.
import { isTaping } from "../../../autodiff/tape.ts";
import { finfo } from "../../../numeric/dtype.ts";
import type { Shape } from "../../../numeric/shape.ts";
import { largestElement } from "../../../quant/format.ts";
import { type Call, findElements, peakOf } from "../call.ts";
import type { Detector, DetectorContext, Quantized } from "../detector.ts";
import type { PoorScale } from "../faults.ts";
import { holdsMask } from "../masks.ts";

/** The share of a tensor's L2 norm that may be clipped, or be made 0, before that is a fault. */
const LOST_NORM_SHARE = 0.3;
/** A scale that the user has worked out is meant to fit, so less may be clipped. */
const LOST_NORM_SHARE_BY_HAND = 0.15;
/** A scale that is rounded down clips by design. It is a fault at this share of the most that it can. */
const SHARE_OF_WORST_CLIPPING = 0.7;
/** A delayed scale lags once the maximum that it rests on is off by this factor. */
const LAG = 2;
/** In training it catches up at the next step, and a weight that starts at 0 doubles in its second. */
const LAG_IN_TRAINING = 8;
/** One step with a clipped gradient is what clipping gives on purpose. */
const LAG_OF_GRADIENT = 32;
/** A block is lost once this share of its elements that were not 0, at least so many, have become 0. */
const LOST_BLOCK_SHARE = 0.85;
const FEWEST_LOST = 6;
/** An outlier is this many times the root mean square of what it wipes out, and of the other blocks. */
const OUTLIER_FACTOR = 24;

/** For each element, the number of its block. */
function blockNumbers(
  shape: Shape,
  lengths: readonly number[],
): { numbers: Int32Array; count: number } {
  let numbers = Int32Array.of(0);
  let count = 1;
  shape.forEach((size, axis) => {
    const length = Math.min(lengths[axis], size);
    const blocks = Math.ceil(size / length);
    const outer = numbers;
    numbers = new Int32Array(outer.length * size);
    for (let i = 0; i < outer.length; i++) {
      for (let j = 0; j < size; j++)
        numbers[i * size + j] = outer[i] * blocks + Math.floor(j / length);
    }
    count *= blocks;
  });
  return { numbers, count };
}

/** For each block: its largest magnitudes, and the number and the squares of its elements. */
type Blocks = Record<
  "peak" | "limit" | "nonZero" | "squares" | "zeroed" | "zeroedSquares",
  Float64Array
> & {
  readonly numbers: Int32Array;
};

function measureBlocks({ call, blockLengths }: Quantized): Blocks {
  const given = call.operands[0].elements;
  const { elements, shape } = call.result;
  const { numbers, count } = blockNumbers(shape, blockLengths);
  const [peak, limit, nonZero, squares, zeroed, zeroedSquares] = Array.from(
    { length: 6 },
    () => new Float64Array(count),
  );
  for (let i = 0; i < given.length; i++) {
    const magnitude = Math.abs(given[i]);
    if (!(magnitude > 0 && magnitude < Infinity)) continue;
    const block = numbers[i];
    peak[block] = Math.max(peak[block], magnitude);
    limit[block] = Math.max(limit[block], Math.abs(elements[i]));
    nonZero[block]++;
    squares[block] += magnitude ** 2;
    if (elements[i] !== 0) continue;
    zeroed[block]++;
    zeroedSquares[block] += magnitude ** 2;
  }
  return { numbers, peak, limit, nonZero, squares, zeroed, zeroedSquares };
}

const total = (values: Float64Array): number => values.reduce((a, b) => a + b, 0);

type Facts = Pick<PoorScale, "failure" | "faulty" | "lostShare" | "cause">;

/** The elements that pass the test, with the largest as the example. */
function largestAmong(call: Call, test: (given: number, i: number) => boolean): Facts["faulty"] {
  const given = call.operands[0].elements;
  const isFaulty = (i: number): boolean => test(Math.abs(given[i]), i);
  const { count, example: first } = findElements(call, (_, i) => isFaulty(i));
  let example = first;
  for (let i = first; i < given.length; i++) {
    if (Math.abs(given[i]) > Math.abs(given[example]) && isFaulty(i)) example = i;
  }
  return { count, example };
}

function faultyClippingFor({ call, format }: Quantized): number {
  if (format === undefined) return LOST_NORM_SHARE_BY_HAND;
  // A recipe's authors have accepted what its scales clip by design.
  const largest = largestElement(format);
  const worstByDesign = 1 - largest / 2 ** Math.ceil(Math.log2(largest));
  const isRoundedDown =
    format.scaleRounding === "floor" && call.origin.autocast === undefined && worstByDesign > 0;
  return isRoundedDown ? SHARE_OF_WORST_CLIPPING * worstByDesign : LOST_NORM_SHARE;
}

function faultyLagFor({ origin }: Call): number {
  if (origin.phase === "backward") return LAG_OF_GRADIENT;
  return isTaping() ? LAG_IN_TRAINING : LAG;
}

function clipping(quantized: Quantized, blocks: Blocks): Facts | undefined {
  const { call, format, maximum } = quantized;
  const given = call.operands[0].elements;
  const { numbers, limit } = blocks;
  if (
    format === undefined &&
    (limit[0] < finfo(call.result.dtype).max || holdsMask(call.operands[0]))
  )
    return undefined;
  const excess = (i: number): number =>
    limit[numbers[i]] > 0 && Number.isFinite(given[i])
      ? Math.max(0, Math.abs(given[i]) - limit[numbers[i]])
      : 0;
  let squares = 0;
  for (let i = 0; i < given.length; i++) squares += excess(i) ** 2;
  const lostShare = Math.sqrt(squares / total(blocks.squares));

  if (!(lostShare >= faultyClippingFor(quantized))) return undefined;
  const faulty = largestAmong(call, (_, i) => excess(i) > 0);
  if (maximum === undefined) return { failure: "clipping", faulty, lostShare, cause: undefined };
  return peakOf(given) >= faultyLagFor(call) * maximum
    ? { failure: "lagBehind", faulty, lostShare, cause: maximum }
    : undefined;
}

function vanishing({ call, maximum }: Quantized, blocks: Blocks): Facts | undefined {
  const lostShare = Math.sqrt(total(blocks.zeroedSquares) / total(blocks.squares));
  if (!(lostShare >= LOST_NORM_SHARE)) return undefined;
  const faulty = largestAmong(call, (given, i) => given > 0 && call.result.elements[i] === 0);
  if (maximum !== undefined && maximum >= LAG * peakOf(blocks.peak)) {
    return { failure: "lagAhead", faulty, lostShare, cause: maximum };
  }
  const isBlockGone = blocks.limit[blocks.numbers[faulty.example]] === 0;
  return isBlockGone ? { failure: "vanishing", faulty, lostShare, cause: undefined } : undefined;
}

function outlier({ call }: Quantized, blocks: Blocks): Facts | undefined {
  const { numbers, peak, limit, nonZero, squares, zeroed, zeroedSquares } = blocks;
  const given = call.operands[0].elements;
  // Probabilities, and the gradients of a confident model, are meant to have one large element.
  if (call.origin.phase !== "forward") return undefined;
  if (peakOf(peak) <= 1 && Array.prototype.every.call(given, (element) => element >= 0))
    return undefined;
  const isLost = (block: number): boolean =>
    zeroed[block] >= Math.max(FEWEST_LOST, LOST_BLOCK_SHARE * nonZero[block]);
  const ordinarySquares = total(
    squares.map((all, block) => (isLost(block) ? zeroedSquares[block] : all)),
  );
  const ordinary = Math.sqrt(ordinarySquares / total(nonZero));
  // A block that is 0 throughout has lost its scale to the tensor's largest element.
  const outlierOf = (block: number): number => (limit[block] > 0 ? peak[block] : tensorPeak);
  const tensorPeak = peakOf(peak);
  const ruined = peak.map((_, block) => {
    if (!isLost(block)) return 0;
    const wiped = Math.sqrt(zeroedSquares[block] / zeroed[block]);
    const isOrdinary = OUTLIER_FACTOR * wiped >= ordinary;
    return Number(isOrdinary && outlierOf(block) >= OUTLIER_FACTOR * Math.max(wiped, ordinary));
  });
  if (!ruined.includes(1)) return undefined;
  const faulty = largestAmong(
    call,
    (size, i) => size > 0 && ruined[numbers[i]] === 1 && call.result.elements[i] === 0,
  );
  const lostShare = Math.sqrt(total(zeroedSquares) / total(squares));
  return { failure: "outlier", faulty, lostShare, cause: outlierOf(numbers[faulty.example]) };
}

export class ScaledFormatDetector implements Detector {
  readonly #context: DetectorContext;

  constructor(context: DetectorContext) {
    this.#context = context;
  }

  onQuantized(quantized: Quantized): void {
    const { call, value, name } = quantized;
    const { log, alreadyReported } = this.#context;
    if (call.origin.phase === "update" || alreadyReported.has(value)) return;
    const blocks = measureBlocks(quantized);
    const misfit = clipping(quantized, blocks) ?? vanishing(quantized, blocks);
    // An outlier may be clipped too, but a scale that fitted it would still lose its block.
    const isOpen = misfit === undefined || misfit.failure === "clipping";
    const facts = (isOpen && outlier(quantized, blocks)) || misfit;
    if (facts === undefined) return;
    const reference = call.operands[0].elements[facts.faulty.example];
    log.report({ type: "poorScale", call, reference, formatName: name, ...facts });
    // An outlier goes on through the layers, and spoils their blocks too.
    alreadyReported.set(value, true).set(quantized.operand, true);
  }
}
