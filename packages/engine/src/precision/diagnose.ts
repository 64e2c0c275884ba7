import { isPlainObject } from "../numeric/describe.ts";
import { Tensor } from "../core/tensor.ts";
import { leavesOf } from "../core/tree.ts";
import { checkArity } from "../numeric/options.ts";
import { Doctor } from "./doctor/doctor.ts";
import { toFinding } from "./doctor/wording/finding.ts";
import { checkCallback, runStudy, type Trials } from "./study.ts";
import type { Finding } from "./types.ts";

/** Ends the doctor's run. `result` is what the callback returned. */
export function findingsOf(doctor: Doctor, result: unknown): Finding[] {
  const tensors = leavesOf(result).filter((leaf) => leaf instanceof Tensor);
  return doctor.conclude(tensors).map(toFinding);
}

function* diagnosisTrials(callback: () => unknown): Trials<Finding[]> {
  const doctor = new Doctor();
  return findingsOf(doctor, yield { callback, observers: [doctor] });
}

function refuseSurplus(run: unknown, surplus: readonly unknown[]): void {
  const [name] = isPlainObject(surplus[0]) ? Object.keys(surplus[0]) : [];
  if (name !== undefined) throw new TypeError(`diagnose: unknown option "${name}". It takes none.`);
  checkArity("diagnose", [run, ...surplus], ["run"]);
}

/**
 * Runs the callback once, awaits it, and says where its arithmetic failed: the first causes alone,
 * in the order that they happened, each with its line and a fix. Healthy code gives an empty list.
 */
export function diagnose(run: () => unknown): Promise<Finding[]>;
export function diagnose(run: () => unknown, ...surplus: unknown[]): Promise<Finding[]> {
  return runStudy({ caller: "diagnose", isIsolated: false }, () => {
    checkCallback("diagnose", run, "() => step(x, y)");
    refuseSurplus(run, surplus);
    return diagnosisTrials(run);
  });
}
