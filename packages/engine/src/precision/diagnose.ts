import { Tensor } from "../core/tensor.ts";
import { leavesOf } from "../core/tree.ts";
import { Doctor } from "./doctor/doctor.ts";
import { toFinding } from "./doctor/wording/finding.ts";
import { checkCallback, inTurn, whileObserving } from "./observation.ts";
import type { Finding } from "./types.ts";

/**
 * Runs the callback once, awaits it, and says where its arithmetic failed: the first causes alone,
 * in the order that they happened, each with its line and a fix. Healthy code gives an empty list.
 */
export async function diagnose(run: () => unknown): Promise<Finding[]> {
  checkCallback("diagnose", run, "() => step(x, y)");
  return inTurn(async () => {
    const doctor = new Doctor();
    const returned = leavesOf(await whileObserving(doctor, run));
    return doctor.conclude(returned.filter((leaf) => leaf instanceof Tensor)).map(toFinding);
  });
}
