import { recorderOf } from "../core/apply.ts";
import { context, eagerly, withContext } from "../core/context.ts";
import { toTensor } from "../core/convert.ts";
import { Tensor } from "../core/tensor.ts";
import { callSynchronously } from "../numeric/options.ts";
import { cast } from "../ops/cast.ts";
import { where } from "../ops/logic.ts";
import type { Variable } from "../state/variable.ts";
import { assume } from "../trace/trace.ts";
import { checkHyperparameter } from "./options.ts";
import type { Hyperparameter } from "./rule.ts";
import { makeState } from "./state.ts";

/** The rate for a step, from the number of steps taken before it: a float32 scalar. */
export type Schedule = (step: Tensor) => Tensor | number;
/** A number, a scalar tensor or variable, or a schedule. */
export type LearningRate = Hyperparameter | Schedule;

/** Whether a float32 variable can stand for the rate. */
function isPlain(rate: LearningRate): rate is Hyperparameter {
  if (!(rate instanceof Tensor)) return typeof rate === "number";
  const owner = recorderOf(rate)?.kind;
  if (rate.isVariable || owner === "graph") return false;
  return rate.dtype !== "float64" || owner === "trace";
}

/** A learning rate that can be changed under compiled steps. A plain one is kept in a variable. */
export class RateHolder {
  readonly held: Variable = makeState(undefined, "learning_rate", () => toTensor(0));
  /** Lets a number take over in a graph, which cannot be traced again. */
  readonly #isHeld = makeState(undefined, "learning_rate_is_plain", () => toTensor(true));
  readonly #caller: string;
  #given: LearningRate = 0;
  /** The rate, unless it is plain. */
  #source: Tensor | Schedule | undefined = undefined;

  constructor(caller: string, rate: LearningRate) {
    this.#caller = caller;
    // Only a traced rate is set anew at each call of the function that makes the optimizer.
    if (rate instanceof Tensor && recorderOf(rate)?.kind === "trace") this.set(rate);
    else eagerly(() => this.set(rate));
  }

  get isPlain(): boolean {
    return this.#source === undefined;
  }

  /** The rate as it was given, unless a compiled step or a checkpoint has replaced it since. */
  get(): LearningRate {
    if (this.#source !== undefined) return this.#source;
    const [given, now] = eagerly(() => [this.#given, this.held.item()] as const);
    if (typeof given === "number") return Math.fround(given) === now ? given : now;
    const isCurrent = !recorderOf(given as Tensor) && (given as Tensor).item() === now;
    return isCurrent ? given : now;
  }

  set(rate: LearningRate): void {
    if (typeof rate !== "function") this.#check(rate);
    const source = isPlain(rate) ? undefined : (rate as Tensor | Schedule);
    const hold = (): unknown => this.held.assign(cast(rate as Hyperparameter, "float32"));
    if (source === undefined) {
      // A compiled function that sets the rate sets it at every call; a graph, once and now.
      if (context().recorder?.kind === "trace") hold();
      else eagerly(hold);
    }
    if (this.isPlain !== (source === undefined)) eagerly(() => this.#isHeld.assign(!source));
    [this.#given, this.#source] = [rate, source];
  }

  #check(rate: unknown): Hyperparameter {
    return checkHyperparameter(this.#caller, "the learning rate", rate);
  }

  /** The rate for the next step. */
  evaluate(stepsTaken: () => Tensor): Tensor {
    const source = this.#source;
    assume(() => this.#source === source);
    if (source === undefined) return this.held;
    const fromSchedule = (schedule: Schedule): Tensor =>
      withContext({ autocast: undefined }, () => {
        const step = cast(stepsTaken(), "float32");
        return toTensor(this.#check(callSynchronously(this.#caller, schedule, step)));
      });
    const rate = source instanceof Tensor ? source : fromSchedule(source);
    if (context().recorder?.kind !== "graph") return rate;
    const wide = rate.dtype === "float64" ? rate.dtype : "float32";
    return where(this.#isHeld, cast(this.held, wide), cast(rate, wide));
  }
}
