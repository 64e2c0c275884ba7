import type { SliderControl } from "@halfstep/kernel";

const POSITIONS = 200;

export interface SliderScale {
  /** The input's own range. */
  min: number;
  max: number;
  step: number;
  toPosition(value: number): number;
  toValue(position: number): number;
}

type Range = Pick<SliderControl, "min" | "max" | "step" | "scale">;

/** Drops the error of binary arithmetic, by which 18 × 0.05 is 0.9000000000000001. */
function tidy(value: number): number {
  return Number.isInteger(value) ? value : Number(value.toPrecision(12));
}

/** The slider's value nearest to `wanted`. Steps count from `min`, or on a log scale from zero. */
export function nearestValue({ min, max, step, scale }: Range, wanted: number): number {
  const within = (value: number): number => Math.min(max, Math.max(min, value));
  if (step === null) return within(wanted);
  if (scale === "log") return within(tidy(Math.round(wanted / step) * step));
  const steps = Math.min(Math.round((wanted - min) / step), Math.floor(tidy((max - min) / step)));
  return within(tidy((tidy(min / step) + steps) * step));
}

/** How a slider's value maps to its input element, whose track is always linear. */
export function sliderScale(range: Range): SliderScale {
  const { min, max, step, scale } = range;
  if (scale !== "log") {
    const same = (x: number): number => x;
    const stride = step ?? tidy((max - min) / POSITIONS);
    return { min, max, step: stride, toPosition: same, toValue: same };
  }
  const span = Math.log(max / min);
  return {
    min: 0,
    max: POSITIONS,
    step: 1,
    toPosition: (value) => Math.round((POSITIONS * Math.log(value / min)) / span),
    toValue(position) {
      if (position <= 0 || position >= POSITIONS) return position <= 0 ? min : max;
      const value = min * Math.exp((span * position) / POSITIONS);
      return nearestValue(range, step === null ? Number(value.toPrecision(3)) : value);
    },
  };
}

/** One step up or down. A slider with no step goes to the next value on its track. */
export function neighborOf(range: Range, value: number, direction: 1 | -1): number {
  const scale = sliderScale(range);
  if (range.step !== null || range.scale !== "log") {
    const step = range.step ?? scale.step;
    return nearestValue({ ...range, step }, value + direction * step);
  }
  const track = Array.from({ length: POSITIONS + 1 }, (_, position) => scale.toValue(position));
  const next =
    direction > 0 ? track.find((each) => each > value) : track.findLast((each) => each < value);
  return next ?? value;
}
