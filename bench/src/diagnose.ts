// What diagnosing costs: the MLP step under the doctor, over the same step run eagerly.
import * as tf from "@halfstep/engine";
import { halfstep } from "./peers/halfstep.ts";
import { MODELS } from "./peers/workloads.ts";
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
  const model = MODELS.mlp();
  for (const dtype of ["float32", "float16", "bfloat16"]) {
    const [eager, observed] = [0, 1].map(() =>
      halfstep(tf, { dtype, isEager: true }).train("mlp", model)!,
    );
    const [plain, diagnosed] = await race([
      { name: "eager", run: eager },
      { name: "diagnosed", run: () => tf.precision.diagnose(observed) },
    ]);
    rows.push({ dtype, "eager ms": plain, "diagnosed ms": diagnosed, ratio: diagnosed / plain });
  }
  return rows;
}
