import { formatSliderValue } from "@halfstep/kernel/widgets";
import type { SliderControl } from "@halfstep/kernel";
import { useState } from "react";
import type { CSSProperties, ReactNode } from "react";
import { sliderScale } from "./slider-scale.ts";

interface SliderProps {
  inputId: string;
  control: SliderControl;
  value: number;
  onMove: (value: number) => void;
}

export function Slider({ inputId, control, value, onMove }: SliderProps): ReactNode {
  const scale = sliderScale(control);
  // Neighbouring positions can round to one value, and the arrow keys must still get past them.
  const [moved, setMoved] = useState<number>();
  const isMoved = moved !== undefined && scale.toValue(moved) === value;
  const position = isMoved ? moved : scale.toPosition(value);
  const filled = `${(100 * (position - scale.min)) / (scale.max - scale.min)}%`;
  return (
    <>
      <input
        id={inputId}
        type="range"
        min={scale.min}
        max={scale.max}
        step={scale.step}
        value={position}
        aria-valuetext={formatSliderValue(value)}
        style={{ "--filled": filled } as CSSProperties}
        onChange={({ target: { valueAsNumber } }) => {
          setMoved(valueAsNumber);
          if (scale.toValue(valueAsNumber) !== value) onMove(scale.toValue(valueAsNumber));
        }}
      />
      <span className="reading">{formatSliderValue(value)}</span>
    </>
  );
}
