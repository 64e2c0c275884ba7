import { placeOf, siteKey } from "../place.ts";
import type { Finding, FindingKind, Operand } from "../types.ts";
import { type Call, describeOperands, type Hits } from "./call.ts";

/** What a check has to say, beyond the facts of the call. */
export type Account = Pick<Finding, "message" | "fix"> &
  Partial<Pick<Finding, "count" | "variable" | "share" | "lossScale">>;

/** Something that went wrong, and that may yet prove harmless. */
export interface Suspicion {
  readonly kind: FindingKind;
  readonly call: Call;
  readonly hits: Hits;
  /** Tells it from others of its kind, op and place. */
  readonly subject?: string;
  /** Makes one case of all that have this key, wherever they happen. */
  readonly key?: string | undefined;
  /** Called once the run is over. */
  readonly explain: (operands: readonly Operand[]) => Account;
}

/** A suspicion, with its repeats from the same place. */
export class Case {
  suspicion: Suspicion;
  /** How many tensors carry its damage that no later op has used. */
  looseEnds: number = 0;
  isConfirmed: boolean = false;
  /** Whether it is an overflow that a smaller loss scale would prevent. */
  isScalable: boolean = false;
  /** Whether it is a finding, asked once the run is over. */
  holds: () => boolean = () => this.isConfirmed || this.looseEnds > 0;
  /** A sentence on what it led to. */
  sequel: string | undefined = undefined;

  constructor(suspicion: Suspicion) {
    this.suspicion = suspicion;
  }

  toFinding(): Finding {
    const { kind, call, hits, explain } = this.suspicion;
    const { op, origin, result } = call;
    const operands = describeOperands(call, hits.index);
    const account = explain(operands);
    return {
      kind,
      op,
      dtype: result.dtype,
      count: hits.count,
      size: result.elements.length,
      phase: origin.phase,
      ...placeOf(origin),
      operands,
      ...account,
      message: [account.message, this.sequel ?? []].flat().join(" "),
    };
  }
}

/** Each case holds its op's operands, so this bounds the memory of a long run. */
const MOST_CASES = 256;

export class Casebook {
  readonly #cases = new Map<string, Case>();

  /** The case for a suspicion: a new one, unless the same has happened in the same place. */
  open(suspicion: Suspicion): Case {
    const { kind, call, subject } = suspicion;
    const key =
      suspicion.key ?? `${kind} ${call.op} ${call.result.dtype} ${siteKey(call.origin)} ${subject}`;
    const known = this.#cases.get(key);
    if (known !== undefined) return known;
    const opened = new Case(suspicion);
    if (this.#cases.size < MOST_CASES) this.#cases.set(key, opened);
    return opened;
  }

  confirm(suspicion: Suspicion): Case {
    return Object.assign(this.open(suspicion), { isConfirmed: true });
  }

  /** Opens a case that is judged on the whole run. It holds if any of its repeats does. */
  defer(suspicion: Suspicion, holds: () => boolean): Case {
    const opened = this.open(suspicion);
    if (opened.suspicion === suspicion) return Object.assign(opened, { holds });
    if (opened.holds()) return opened;
    // What looked harmless so far gives way, as this repeat may not be.
    return Object.assign(opened, { holds, suspicion });
  }

  /** In the order that they first happened. */
  findings(): Finding[] {
    return [...this.#cases.values()].filter((each) => each.holds()).map((each) => each.toFinding());
  }
}
