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

/** How a slider's value maps to its input element, whose track is always linear. */
export function sliderScale({ min, max, step, scale }: SliderControl): SliderScale {
  if (scale !== "log") {
    const same = (x: number): number => x;
    const anyStep = Number(((max - min) / POSITIONS).toPrecision(12));
    return { min, max, step: step ?? anyStep, toPosition: same, toValue: same };
  }
  const span = Math.log(max / min);
  const tidy = (value: number): number =>
    Number(
      step === null ? value.toPrecision(3) : (Math.round(value / step) * step).toPrecision(12),
    );
  return {
    min: 0,
    max: POSITIONS,
    step: 1,
    toPosition: (value) => Math.round((POSITIONS * Math.log(value / min)) / span),
    toValue(position) {
      if (position <= 0 || position >= POSITIONS) return position <= 0 ? min : max;
      return Math.min(max, Math.max(min, tidy(min * Math.exp((span * position) / POSITIONS))));
    },
  };
}
