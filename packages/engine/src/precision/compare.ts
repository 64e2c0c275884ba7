import { getBackend } from "../core/backend.ts";
import { isFloat16Array } from "@petamoriken/float16";
import { labelled } from "../core/apply.ts";
import { Tensor } from "../core/tensor.ts";
import { leavesOf } from "../core/tree.ts";
import { describe } from "../numeric/describe.ts";
import { type DType, dtypeInfo, formatOf } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import type { Complex } from "../numeric/host-array.ts";
import { type LastOptions, readLastOptions } from "../numeric/options.ts";
import { findingsOf } from "./diagnose.ts";
import { Doctor } from "./doctor/doctor.ts";
import { measureError, noError, worstOf } from "./error-size.ts";
import { OpErrors } from "./op-errors.ts";
import { checkCallback, runStudy, type Trials } from "./study.ts";
import type { Comparison, ErrorSize, Finding } from "./types.ts";

/** The options of `compare`. */
export interface CompareOptions<Chosen extends DType = DType> {
  /** float32, float16 and bfloat16 by default. */
  dtypes?: readonly Chosen[];
}

function checkDtypes(dtypes: unknown): DType[] {
  if (!Array.isArray(dtypes) || dtypes.length === 0) {
    throw new TypeError(
      `compare: dtypes must be a list such as ["float16", "bfloat16"], but it is ${describe(dtypes)}.`,
    );
  }
  for (const dtype of dtypes) labelled("compare", () => formatOf(dtype as DType));
  return [...new Set(dtypes as DType[])];
}

/** A copy of the numbers in each part of a result. Text and the like have no error. */
function numbersIn(result: unknown): Float64Array[] {
  return leavesOf(result).flatMap((leaf) => {
    if (typeof leaf === "number" || typeof leaf === "bigint") return Float64Array.of(Number(leaf));
    if (ArrayBuffer.isView(leaf) || isFloat16Array(leaf)) {
      return Float64Array.from(leaf as Float32Array, Number);
    }
    if (!(leaf instanceof Tensor) || dtypeInfo(leaf.dtype).storage === "object") return [];
    const elements = leaf.store().readSync();
    if (!Array.isArray(elements)) return Float64Array.from(elements as Float32Array, Number);
    return Float64Array.from((elements as Complex[]).flatMap(({ re, im }) => [re, im]));
  });
}

function errorOf(dtype: DType, parts: Float64Array[], reference: Float64Array[]): ErrorSize {
  const sizes = (list: Float64Array[]): number[] => list.map(({ length }) => length);
  if (sizes(parts).join() !== sizes(reference).join()) {
    const count = (list: Float64Array[]): string =>
      `${sizes(list).reduce((a, b) => a + b, 0)} numbers in ${list.length} parts`;
    throw new ValueError(
      `compare: the result has ${count(parts)} in ${dtype}, but ${count(reference)} in float64. ` +
        `Return the same structure and shapes for every dtype.`,
    );
  }
  const { maxAbsError, maxRelError, maxUlps } = parts
    .map((part, i) => measureError(part, reference[i], formatOf(dtype)))
    .reduce(worstOf, noError());
  return { maxAbsError, maxRelError, maxUlps };
}

/** What `compare` gives, and the doctor's findings in the same runs, dtype by dtype. */
export interface DiagnosedComparison {
  readonly comparison: Record<DType, Comparison>;
  readonly findings: Finding[];
}

interface Measurement {
  readonly numbers: Float64Array[];
  readonly errors: OpErrors;
  readonly findings: Finding[];
}

function* comparisonTrials(
  run: (dtype: DType) => unknown,
  dtypes: readonly DType[],
  { diagnoses }: { diagnoses: boolean },
): Trials<DiagnosedComparison> {
  function* measureIn(dtype: DType): Trials<Measurement> {
    const errors = new OpErrors();
    const doctor = diagnoses && dtypes.includes(dtype) ? new Doctor() : undefined;
    // What is observed runs on the CPU, as the reference must: a GPU would do its float32 parts.
    const isObserved = dtypes.includes(dtype) || getBackend() !== "cpu";
    const observers = isObserved ? [errors, ...(doctor ? [doctor] : [])] : [];
    const result = yield { callback: () => run(dtype), observers };
    return {
      numbers: numbersIn(result),
      errors,
      findings: doctor ? findingsOf(doctor, result) : [],
    };
  }

  const reference = yield* measureIn("float64");
  const report = { comparison: {} as Record<DType, Comparison>, findings: [] as Finding[] };
  for (const dtype of dtypes) {
    const { numbers, errors, findings } = dtype === "float64" ? reference : yield* measureIn(dtype);
    report.comparison[dtype] = {
      ...errorOf(dtype, numbers, reference.numbers),
      ops: errors.entries,
      steps: errors.steps.entries,
    };
    report.findings.push(...findings);
  }
  return report;
}

/** For a view that shows both. `caller` names it in errors. */
export function compareAndDiagnose(
  caller: string,
  run: (dtype: DType) => unknown,
  dtypes: readonly DType[],
): Promise<DiagnosedComparison> {
  return runStudy({ caller, isIsolated: true }, () =>
    comparisonTrials(run, checkDtypes(dtypes), { diagnoses: true }),
  );
}

function* comparisonAlone(
  run: (dtype: DType) => unknown,
  dtypes: readonly DType[],
): Trials<Record<DType, Comparison>> {
  return (yield* comparisonTrials(run, dtypes, { diagnoses: false })).comparison;
}

/**
 * Runs the callback in float64 and then in each dtype, from the same seed, and awaits each run. For
 * each dtype it gives the error of the result (tensors or numbers, nested in any way) and of each op.
 */
export function compare<const Chosen extends DType = "float32" | "float16" | "bfloat16">(
  run: (dtype: DType) => unknown,
  ...options: LastOptions<CompareOptions<Chosen>>
): Promise<Record<Chosen, Comparison>> {
  return runStudy({ caller: "compare", isIsolated: true }, () => {
    checkCallback("compare", run, "(dtype) => tf.constant(0.1, dtype).exp()");
    const { dtypes = ["float32", "float16", "bfloat16"] } = readLastOptions("compare", options, [
      "dtypes",
    ]);
    return comparisonAlone(run, checkDtypes(dtypes));
  });
}
