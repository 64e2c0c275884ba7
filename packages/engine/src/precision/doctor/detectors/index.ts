import type { Detector, DetectorContext } from "../detector.ts";
import type { FaultLog } from "../fault-log.ts";
import type { RunningSums } from "../running-sums.ts";
import { firstOf, type ValueTables } from "../value-tables.ts";
import { AbsorptionDetector } from "./absorption.ts";
import { AccumulatorDetector } from "./accumulator.ts";
import { CancellationDetector } from "./cancellation.ts";
import { ConvergenceDetector } from "./convergence.ts";
import { DecisionDetector } from "./decisions.ts";
import { DivergenceDetector } from "./divergence.ts";
import { DriftingSumDetector } from "./drifting-sums.ts";
import { ErrorTraceDetector } from "./error-traces.ts";
import { FlatTargetDetector } from "./flat-targets.ts";
import { FlattenedResultDetector } from "./flattened-results.ts";
import { FrozenAverageDetector } from "./frozen-average.ts";
import { GradientUnderflowDetector } from "./gradient-underflow.ts";
import { HyperparameterDetector } from "./hyperparameters.ts";
import { IntegerRangeDetector } from "./integer-range.ts";
import { LatentFaultDetector } from "./latent-faults.ts";
import { LossScalingDetector } from "./loss-scaling.ts";
import { LostUpdateDetector } from "./lost-updates.ts";
import { MergedDeltaDetector } from "./merged-deltas.ts";
import { MergedIntegerDetector } from "./merged-integers.ts";
import { NarrowClampDetector } from "./narrow-clamps.ts";
import { OptimizerStateDetector } from "./optimizer-state.ts";
import { RangeDetector } from "./range.ts";
import { SaturatedGradientDetector } from "./saturated-gradients.ts";
import { SaturationDetector } from "./saturation.ts";
import { ScaledFormatDetector } from "./scaled-formats.ts";
import { WrongResultDetector } from "./wrong-results.ts";

export interface Detectors {
  readonly all: readonly Detector[];
  /** The two that tell the doctor which ops it can pass over. */
  readonly range: RangeDetector;
  readonly lossScaling: LossScalingDetector;
}

/**
 * The detectors of one run. Each comes after those that it consults. Where two could explain the
 * same value, the earlier one does, and marks it as already reported.
 */
export function createDetectors(log: FaultLog, tables: ValueTables, sums: RunningSums): Detectors {
  const context: DetectorContext = {
    log,
    tables,
    alreadyReported: tables.create<true>({ inherit: firstOf, outlivesStep: true }),
    benign: tables.create<true>({ inherit: firstOf, outlivesStep: false }),
  };
  const traces = new ErrorTraceDetector(context);
  const latentFaults = new LatentFaultDetector(context, traces);
  const range = new RangeDetector(context, latentFaults, traces);
  const lossScaling = new LossScalingDetector(context, range);
  const convergence = new ConvergenceDetector(context, lossScaling);
  const absorption = new AbsorptionDetector(context);
  const cancellation = new CancellationDetector(context, traces);
  const wrongResults = new WrongResultDetector(context, { traces, convergence, cancellation });
  const all = [
    traces,
    latentFaults,
    range,
    lossScaling,
    new DivergenceDetector(range),
    convergence,
    absorption,
    new DriftingSumDetector(context, { sums, absorption }),
    new ScaledFormatDetector(context),
    new SaturationDetector(context),
    new IntegerRangeDetector(context, range, traces),
    new AccumulatorDetector(context),
    new GradientUnderflowDetector(context, { latentFaults, lossScaling, convergence }),
    new SaturatedGradientDetector(context, convergence),
    new MergedIntegerDetector(context),
    new MergedDeltaDetector(context),
    cancellation,
    new HyperparameterDetector(context),
    new FrozenAverageDetector(context, latentFaults),
    new OptimizerStateDetector(context, { range, lossScaling, convergence }),
    new LostUpdateDetector(context, { traces, range, lossScaling, convergence, absorption, sums }),
    new FlattenedResultDetector(context),
    new FlatTargetDetector(context, traces),
    wrongResults,
    new NarrowClampDetector(context, traces),
    new DecisionDetector(context, { traces, latentFaults, range, wrongResults }),
  ];
  return { all, range, lossScaling };
}
