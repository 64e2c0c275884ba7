// What diagnosing costs: the MLP step under the doctor, over the same step run eagerly.
import * as tf from "@halfstep/engine";
import { halfstepStep } from "./mlp/halfstep.ts";
import { race } from "./timing.ts";

export interface DiagnoseRow {
  dtype: string;
  "eager ms": number;
  "diagnosed ms": number;
  /** The aim is at most 20. */
  ratio: number;
}

export async function measureDiagnose(): Promise<DiagnoseRow[]> {
  const rows: DiagnoseRow[] = [];
  for (const dtype of ["float32", "float16", "bfloat16"]) {
    const [eager, observed] = [halfstepStep(dtype, false), halfstepStep(dtype, false)];
    const [plain, diagnosed] = await race([
      { name: "eager", run: eager },
      { name: "diagnosed", run: () => tf.precision.diagnose(observed) },
    ]);
    rows.push({ dtype, "eager ms": plain, "diagnosed ms": diagnosed, ratio: diagnosed / plain });
  }
  return rows;
}
