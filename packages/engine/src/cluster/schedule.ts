// Cuts a run's steps into stages. A stage is never interleaved with another run's, so an update
// whose reads and writes share one cannot be lost.
import type { Step } from "./steps.ts";

/** Whether two steps can be part of one compiled program. */
function canShareStage(a: Step, b: Step): boolean {
  return a.device === b.device && a.barrier === b.barrier && a.atBarrier === b.atBarrier;
}

/** The reads of a variable from which its device computes a write to it. */
function readsBehind(write: Step): Step[] {
  const behind = new Set([write]);
  for (const { operands } of behind) {
    for (const operand of operands) if (canShareStage(operand, write)) behind.add(operand);
  }
  const [variable] = write.use!.inputs;
  return [...behind].filter(({ use }) => use?.op.variable === "read" && use.inputs[0] === variable);
}

/** How many messages must have come, one after another, before each step can run. */
class Levels {
  readonly #levels = new Map<Step, number>();
  readonly #followers = new Map<Step, Step[]>();

  constructor(steps: readonly Step[]) {
    for (const step of steps) {
      let level = 0;
      for (const earlier of step.after) {
        level = Math.max(level, this.#least(earlier, step));
        this.#followers.get(earlier)!.push(step);
      }
      this.#levels.set(step, level);
      this.#followers.set(step, []);
    }
  }

  of(step: Step): number {
    return this.#levels.get(step)!;
  }

  #least(earlier: Step, later: Step): number {
    return this.of(earlier) + (canShareStage(earlier, later) ? 0 : 1);
  }

  /** Delays a read until its write, unless the write itself waits for a round trip from that read. */
  tie(read: Step, write: Step): void {
    const before = new Map<Step, number>();
    const edges: [Step, Step][] = [[write, read]];
    for (const [earlier, later] of edges) {
      const level = this.#least(earlier, later);
      if (level <= this.of(later)) continue;
      if (later === write) {
        for (const [step, old] of before) this.#levels.set(step, old);
        return;
      }
      if (!before.has(later)) before.set(later, this.of(later));
      this.#levels.set(later, level);
      for (const follower of this.#followers.get(later)!) edges.push([later, follower]);
    }
    this.#followers.get(write)!.push(read);
  }
}

/** A stage that no other device waits for may as well be the start of its device's next one. */
function merged(stages: Step[][]): Step[][] {
  const awaited = new Set(
    stages.flat().flatMap((step) => [...step.after].filter(({ device }) => device !== step.device)),
  );
  const latest = new Map<string, Step[]>();
  const kept = new Set<Step[]>();
  for (let stage of stages) {
    const [first] = stage;
    const previous = latest.get(first.device);
    if (previous && canShareStage(previous[0], first) && !previous.some((x) => awaited.has(x))) {
      kept.delete(previous);
      stage = [...previous, ...stage];
    }
    kept.add(stage);
    latest.set(first.device, stage);
  }
  return [...kept];
}

/** The stages, each after those that it waits for. */
export function schedule(steps: readonly Step[]): Step[][] {
  const levels = new Levels(steps);
  const positions = new Map(steps.map((step, i) => [step, i]));
  const ties = steps
    .filter(({ use }) => use?.op.variable && use.op.variable !== "read")
    .flatMap((write) => readsBehind(write).map((read) => [read, write]));
  // The latest reads are the update's own, and matter more than those of the forward pass.
  ties.sort(([a], [b]) => positions.get(b)! - positions.get(a)!);
  for (const [read, write] of ties) levels.tie(read, write);

  const byLevel: Step[][][] = [];
  for (const step of steps) {
    const stages = (byLevel[levels.of(step)] ??= []);
    const stage = stages.find(([first]) => canShareStage(first, step));
    if (stage === undefined) stages.push([step]);
    else stage.push(step);
  }
  return merged(byLevel.flat());
}
