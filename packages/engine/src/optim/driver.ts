// The one driver: it owns the slots, the step count and the rate, and runs a rule over variables.
import { checkName, labelled } from "../core/apply.ts";
import { toTensor } from "../core/convert.ts";
import { inUpdateOf } from "../core/observer.ts";
import { localityCheck } from "../core/tracked-value.ts";
import type { Tensor } from "../core/tensor.ts";
import { colocatedWith } from "../graph/device.ts";
import type { DType } from "../numeric/dtype.ts";
import type { LastOptions } from "../numeric/options.ts";
import { cast } from "../ops/cast.ts";
import { fill } from "../ops/fill.ts";
import { stack } from "../ops/join.ts";
import type { Variable } from "../state/variable.ts";
import { type LearningRate, LearningRateState } from "./learning-rate.ts";
import { type Configuration, configure } from "./options.ts";
import type { Pair } from "./pairs.ts";
import { dtypesFor, type Remedies } from "./remedies.ts";
import type { Rule } from "./rule.ts";
import {
  opNameOf,
  type GraphOrEager,
  graphOfVariables,
  makeState,
  PerGraph,
  retraceNextCall,
} from "./state.ts";
import { COMPENSATION, MASTER, syncedMaster, updateVariable, type Write } from "./update.ts";

export type { Write };

/** What one step is taken from. */
export interface Step {
  readonly pairs: readonly Pair[];
  readonly rate: Tensor;
  readonly globalStep: Variable | undefined;
}

/** Leaves each variable of a step its own range of rounding seeds. */
const MOST_VARIABLES = 2n ** 24n;

const mapValues = <T, U>(
  record: Readonly<Record<string, T>>,
  f: (x: T, key: string) => U,
): Record<string, U> =>
  Object.fromEntries(Object.entries(record).map(([key, value]) => [key, f(value, key)]));

export class Driver {
  readonly rule: Rule;
  readonly name: string;
  readonly remedies: Remedies;
  readonly given: Configuration["given"];
  readonly rate: LearningRateState;
  /** `iterations`, and the rule's products. */
  readonly shared: PerGraph<Record<string, Variable>> = new PerGraph((graph) =>
    this.#makeShared(graph),
  );
  readonly #slots = new WeakMap<Variable, ReadonlyMap<string, Variable>>();
  readonly #isLocal = localityCheck();
  readonly #initialValues: Readonly<Record<string, number>>;

  constructor(rule: Rule, learningRate: LearningRate | undefined, options: LastOptions<object>) {
    const caller = `${rule.name}Optimizer`;
    const { name, remedies, given } = configure(caller, rule, options);
    labelled(caller, () => checkName(name));
    this.rule = rule;
    this.name = name;
    this.remedies = remedies;
    this.given = given;
    this.rate = new LearningRateState(caller, (learningRate ?? rule.learningRate)!);
    this.#initialValues = (rule.slots?.(given) ?? {}) as Record<string, number>;
    const isStateless =
      this.slotNames().length === 0 &&
      typeof learningRate !== "function" &&
      remedies.seed === undefined;
    if (!isStateless) retraceNextCall();
  }

  /** An optimizer that a function makes starts afresh at each call, which a reused trace would not show. */
  retraceIfLocal(): void {
    if (this.#isLocal()) retraceNextCall();
  }

  arithmeticOf({ dtype }: Tensor): DType {
    return dtypesFor(dtype, this.remedies).arithmetic;
  }

  slotNames(): string[] {
    const { masterWeights, kahan } = this.remedies;
    const extra = [...(masterWeights ? [MASTER] : []), ...(kahan ? [COMPENSATION] : [])];
    return [...Object.keys(this.#initialValues), ...extra].sort();
  }

  madeSlots(variable: Variable): ReadonlyMap<string, Variable> | undefined {
    return this.#slots.get(variable);
  }

  /** A slot's value before the first step, for a variable that is now `weight`. */
  initialValue(slot: string, weight: Tensor): Tensor {
    const dtypes = dtypesFor(weight.dtype, this.remedies);
    if (slot === MASTER) return cast(weight, dtypes.weight);
    if (slot === COMPENSATION) return fill(weight.shape, 0, { dtype: dtypes.weight });
    return fill(weight.shape, this.#initialValues[slot], { dtype: dtypes.slots });
  }

  slotsOf(variable: Variable): ReadonlyMap<string, Variable> {
    const made = this.#slots.get(variable);
    if (made !== undefined) return made;
    const graph = graphOfVariables([variable]);
    const names = Object.keys(this.rule.slots?.(this.given, variable) ?? {});
    if (dtypesFor(variable.dtype, this.remedies).weight !== variable.dtype) names.push(MASTER);
    if (this.remedies.kahan) names.push(COMPENSATION);
    // A graph's variable may not have its value yet when its slots get theirs.
    const weight = graph === undefined ? variable : variable.initializer.inputs[1];
    const make = (name: string): Variable =>
      makeState(
        graph,
        `${opNameOf(variable)}/${this.name}/${name}`,
        () => this.initialValue(name, weight),
        variable,
      );
    const slots = new Map(names.map((name) => [name, make(name)]));
    this.#slots.set(variable, slots);
    return slots;
  }

  /** The whole weight, with every bit that a master copy has of it. */
  fullWeight(variable: Variable): Tensor {
    const master = this.slotsOf(variable).get(MASTER);
    return master === undefined ? variable : syncedMaster(master, variable);
  }

  /** The factor that one step contributes to a running product, such as beta1 for beta1^t. */
  #factor(product: string, step: () => Tensor): Tensor {
    return this.rule.products![product]((name) =>
      cast(name === "step" ? step() : this.given[name], "float32"),
    );
  }

  #makeShared(graph: GraphOrEager): Record<string, Variable> {
    const make = (name: string, initial: () => Tensor): Variable =>
      makeState(graph, `${this.name}/${name}`, initial);
    const zero = toTensor(0, "int32");
    const iterations = make("iterations", () => zero);
    // TensorFlow's gradient descent has no state, so its programs may never initialise this.
    graph?.keepPerSession(iterations, zero);
    return {
      iterations,
      ...mapValues(this.rule.products ?? {}, (_, name) =>
        make(name, () => this.#factor(name, () => toTensor(1))),
      ),
    };
  }

  rateIn(graph: GraphOrEager): Tensor {
    const { iterations } = this.shared.in(graph);
    return this.rate.evaluate(() => iterations);
  }

  #roundingSeedFor(iterations: Tensor, position: number): Tensor | undefined {
    const { seed, isStochastic } = this.remedies;
    if (seed === undefined || !isStochastic) return undefined;
    const draw = cast(iterations, "int64").mul(MOST_VARIABLES).add(position);
    return stack([toTensor(BigInt(seed)), draw]);
  }

  plan({ pairs, rate, globalStep }: Step): Write[] {
    const { iterations, ...products } = this.shared.in(
      graphOfVariables(pairs.map(([, each]) => each)),
    );
    const count = iterations.add(1);
    const stepCounter = this.rule.stepCounter?.(this.given);
    const stepContext = {
      rate: rate.snapshot(),
      step: stepCounter === undefined ? count : stepCounter.reshape([]).add(1),
      products: mapValues(products, (product) => product.snapshot()),
    };
    const writes = pairs.flatMap(([gradient, variable], position) =>
      colocatedWith(variable, () => {
        const slots = this.slotsOf(variable);
        const roundingSeed = this.#roundingSeedFor(iterations, position);
        const target = { gradient, variable, slots, roundingSeed };
        return inUpdateOf(opNameOf(variable), () => updateVariable(this, stepContext, target));
      }),
    );
    for (const [name, variable] of Object.entries(products)) {
      const factor = this.#factor(name, () => count.add(1));
      writes.push({ variable, value: stepContext.products[name].mul(factor) });
    }
    writes.push({ variable: iterations, value: count });
    if (globalStep !== undefined) {
      writes.push({
        variable: globalStep,
        value: colocatedWith(globalStep, () => globalStep.add(1)),
      });
    }
    return writes;
  }
}
