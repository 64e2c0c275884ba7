// A dynamic loss scale finds its level by overflowing, which is no fault. But it answers every
// infinity in the same way, also those that no scale can cure.
import type { Tensor } from "../../core/tensor.ts";
import type { OptimizerAnnotation } from "../../optim/annotations.ts";
import type { Case } from "./casebook.ts";
import { show } from "./wording.ts";

export class LossScaling {
  /** The scale of the latest step. */
  scale: number = 1;
  /** Whether the updates under way will be thrown away. */
  isSkipping: boolean = false;
  #firstScale: number | undefined = undefined;
  #steps = 0;
  #vainSkips = 0;
  readonly #faults = new Set<Case>();

  /** For the case behind a gradient's infinities or NaNs. */
  blame(fault: Case): void {
    this.#faults.add(fault);
  }

  /** Returns whether the note is about the loss scale. */
  hear(note: OptimizerAnnotation, tensor: Tensor): boolean {
    if (note.type === "lossScale") this.scale = tensor.item();
    else if (note.type === "fixedScaleStep") this.#step(this.scale, this.scale, tensor.item());
    else if (note.type === "dynamicScaleStep")
      this.#step(note.before.item(), tensor.item(), note.isFinite.item());
    else return false;
    return true;
  }

  #step(before: number, after: number, isFinite: boolean): void {
    this.#firstScale ??= before;
    this.#steps++;
    [this.scale, this.isSkipping] = [before, !isFinite];
    if (!isFinite && (after >= before || after < 1)) this.#vainSkips++;
    if (!isFinite) for (const fault of this.#faults) this.#judge(fault, after);
    this.#faults.clear();
  }

  #judge(fault: Case, scale: number): void {
    const [{ call }, { isScalable }] = [fault.suspicion, fault];
    const isFalling = scale < this.#firstScale!;
    const course = isFalling
      ? `the loss scale keeps falling (from ${show(this.#firstScale!)} to ${show(scale)})`
      : `the loss scale stays at ${show(scale)}`;
    if (isScalable) {
      fault.holds = () => this.#vainSkips >= Math.min(this.#steps / 2, 16);
      fault.sequel = `Steps are skipped, and ${course}.`;
      return;
    }
    fault.isConfirmed = true;
    fault.sequel =
      `Steps are skipped and ${course}, in vain: the fault is in the ` +
      `${call.origin.phase === "forward" ? "forward pass" : "gradient's formula"}, which no scale changes.`;
  }
}
