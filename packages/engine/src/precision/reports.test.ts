// Failures from public trackers. Each is one finding, and has none once it is mended as its thread says.
import { describe, expect, test } from "vitest";
import { APPLICATIONS } from "../../test/reports/applications.ts";
import { DISTRIBUTIONS_AND_GRADIENTS } from "../../test/reports/distributions-and-gradients.ts";
import { ENCODERS_AND_HEADS } from "../../test/reports/encoders-and-heads.ts";
import { FORMULAS } from "../../test/reports/formulas.ts";
import { FRAMEWORKS } from "../../test/reports/frameworks.ts";
import { HUGGING_FACE } from "../../test/reports/hugging-face.ts";
import { INFERENCE_ENGINES } from "../../test/reports/inference-engines.ts";
import { LIBRARIES } from "../../test/reports/libraries.ts";
import { MODELS } from "../../test/reports/models.ts";
import { NVIDIA } from "../../test/reports/nvidia.ts";
import { PYTORCH } from "../../test/reports/pytorch.ts";
import { ROUTERS_AND_KERNELS } from "../../test/reports/routers-and-kernels.ts";
import { SAMPLERS_AND_SHARDS } from "../../test/reports/samplers-and-shards.ts";
import { SOLVERS_AND_LOSSES } from "../../test/reports/solvers-and-losses.ts";
import { SPECIAL_FUNCTIONS } from "../../test/reports/special-functions.ts";
import { TASKS } from "../../test/reports/tasks.ts";
import { TRAINING_LIBRARIES } from "../../test/reports/training-libraries.ts";
import * as tf from "../index.ts";

const { diagnose } = tf.precision;

const REPORTS = [
  ...PYTORCH,
  ...HUGGING_FACE,
  ...NVIDIA,
  ...LIBRARIES,
  ...MODELS,
  ...FRAMEWORKS,
  ...APPLICATIONS,
  ...TASKS,
  ...FORMULAS,
  ...ROUTERS_AND_KERNELS,
  ...SOLVERS_AND_LOSSES,
  ...DISTRIBUTIONS_AND_GRADIENTS,
  ...SPECIAL_FUNCTIONS,
  ...ENCODERS_AND_HEADS,
  ...INFERENCE_ENGINES,
  ...TRAINING_LIBRARIES,
  ...SAMPLERS_AND_SHARDS,
];

describe.each(REPORTS)("$name", ({ cause, run }) => {
  test("is one finding, which its remedy cures if it has one", async () => {
    const findings = await diagnose(() => run(false), { verify: true });
    expect(findings.map(({ kind, op }) => `${kind} ${op}`)).toEqual([expect.stringMatching(cause)]);
    expect(findings[0].cured).toBe(findings[0].remedy !== undefined);
  });

  test("is healthy once mended", async () => {
    expect((await diagnose(() => run(true))).map(({ message }) => message)).toEqual([]);
  });
});
