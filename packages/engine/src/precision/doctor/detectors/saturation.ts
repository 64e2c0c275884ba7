// A format with no infinity stops at its largest value, as if nothing had happened.
import { unitInLastPlace } from "../../../numeric/float-format.ts";
import { findElements } from "../call.ts";
import type { Computation, Detector, DetectorContext } from "../detector.ts";
import { hasMostlyUnderflowed, isOptimizerConstant } from "./range.ts";

export class SaturationDetector implements Detector {
  readonly #context: DetectorContext;

  constructor(context: DetectorContext) {
    this.#context = context;
  }

  onIntactResult(computation: Computation): void {
    const { call, format, deviation, value, options } = computation;
    const { log, alreadyReported } = this.#context;
    if (format.overflow !== "saturate" || deviation.peak <= format.max || options.saturate) return;
    if (alreadyReported.has(value) || isOptimizerConstant(computation)) return;
    if (hasMostlyUnderflowed(computation)) return;

    const exact = computation.exact();
    const limit = format.max + unitInLastPlace(format, format.max);
    const faulty = findElements(call, (_, i) => Math.abs(exact[i]) > limit);
    if (faulty.count === 0) return;
    log.report({ type: "overflow", call, faulty, reference: exact[faulty.example] });
    alreadyReported.set(value, true);
  }
}
