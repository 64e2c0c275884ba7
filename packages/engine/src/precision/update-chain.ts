// The elementwise ops of a large variable's update, measured together. One program gives all their
// exact results and shadows for a block of elements, and only the shadows that are stored are kept.
import type { ObservedOp } from "../core/observer.ts";
import type { Tensor } from "../core/tensor.ts";
import { Store } from "../ir/store.ts";
import { borrowingResults } from "../ir/store-pool.ts";
import { formatOf } from "../numeric/dtype.ts";
import { ErrorSplitter, type SplitError } from "./error-size.ts";
import { BLOCK } from "./error-totals.ts";
import { float64Program, type Operand } from "./float64-programs.ts";
import { Corner } from "./sample.ts";
import { type Floats, floatsOf, type Shadow } from "./shadow.ts";

const MOST_OPS = 32;

/** Is given an op's errors, and the way to the corner of its shadow. */
export type Recorder = (errors: SplitError, reference: () => Corner) => void;

/** An op, with its operands as they are and in the shadow run. It makes two steps of the program, in that order. */
interface Link {
  readonly observed: ObservedOp;
  readonly real: readonly Operand[];
  readonly shadows: readonly Operand[];
  readonly record: Recorder;
}

function blockOf(elements: Floats, start: number): Store {
  const block = elements.length === 1 ? elements : elements.subarray(start, start + BLOCK);
  return new Store(block instanceof Float32Array ? "f32" : "f64", block.length, block);
}

export class UpdateChain {
  readonly #shadow: Shadow;
  #links: Link[] = [];
  #arrays: Floats[] = [];
  /** The position of each link, by its result. */
  readonly #positions = new Map<Tensor, number>();
  readonly #kept = new Set<Tensor>();

  constructor(shadow: Shadow) {
    this.#shadow = shadow;
  }

  /** Has the tensor's shadow kept, if it is a link's result. Any other is computed again if it is needed. */
  keep(tensor: Tensor): void {
    if (this.#positions.has(tensor)) this.#kept.add(tensor);
  }

  /** Ends the chain if the op cannot go on beside it, as an op on the rule's scalars can. */
  makeWayFor({ inputs, origin }: ObservedOp): void {
    if (this.#links.length === 0) return;
    const usesLink = inputs.some((input) => this.#positions.has(input));
    if (!usesLink && origin.variable === this.#links[0].observed.origin.variable) return;
    for (const input of inputs) this.keep(input);
    this.end();
  }

  add(observed: ObservedOp, record: Recorder): void {
    const { inputs, output } = observed;
    const size = this.#links.at(0)?.observed.output.size ?? output.size;
    if (size !== output.size || this.#links.length === MOST_OPS) {
      for (const tensor of this.#positions.keys()) this.keep(tensor);
      this.end();
    }
    const real = inputs.map((input) => ({ input: this.#inputFor(input) }));
    const shadows = inputs.map((input) => {
      const link = this.#positions.get(input);
      return link === undefined
        ? { input: this.#inputFor(this.#shadow.of(input)) }
        : { step: 2 * link + 1 };
    });
    this.#positions.set(output, this.#links.length);
    this.#links.push({ observed, real, shadows, record });
  }

  /** Measures the links, and starts a new chain. */
  end(): void {
    const links = this.#links;
    const arrays = this.#arrays;
    if (links.length === 0) return;
    const { size } = links[0].observed.output;
    const measures = links.map(({ observed: { output } }) => ({
      values: floatsOf(output),
      splitter: new ErrorSplitter(formatOf(output.dtype)),
      corner: new Corner(output.shape),
      kept: this.#kept.has(output) ? new Float64Array(size) : undefined,
    }));
    this.#links = [];
    this.#arrays = [];
    this.#positions.clear();
    this.#kept.clear();

    const steps = links.flatMap(({ observed, real, shadows }) =>
      [real, shadows].map((operands) => ({ observed, operands, isOutput: true })),
    );
    const program = float64Program(
      steps,
      arrays.map((each) => blockOf(each, 0)),
      BLOCK,
    );
    for (let done = 0; done < size; done += BLOCK) {
      // The last block ends where the elements do, and so overlaps the one before it.
      const start = Math.min(done, size - BLOCK);
      const blocks = arrays.map((each) => blockOf(each, start));
      const results = borrowingResults(() => program(blocks)).map((result) => {
        const elements = result.readSync() as Floats;
        return start === done ? elements : elements.subarray(done - start);
      });
      measures.forEach(({ values, splitter, corner, kept }, i) => {
        const shadow = results[2 * i + 1];
        splitter.add(values.subarray(done, done + BLOCK), results[2 * i], shadow);
        corner.add(shadow, done);
        kept?.set(shadow, done);
      });
    }
    links.forEach(({ observed, record }, i) => {
      const { splitter, corner, kept } = measures[i];
      if (kept === undefined) this.#shadow.postpone(observed);
      else this.#shadow.assume(observed.output, kept);
      record(splitter.errors, () => corner);
    });
  }

  #inputFor(tensor: Tensor): number {
    const elements = floatsOf(tensor);
    const position = this.#arrays.indexOf(elements);
    return position >= 0 ? position : this.#arrays.push(elements) - 1;
  }
}
