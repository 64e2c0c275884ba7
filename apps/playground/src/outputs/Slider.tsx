import { formatSliderValue } from "@halfstep/kernel/widgets";
import type { SliderControl } from "@halfstep/kernel";
import { MinusIcon, PlusIcon } from "lucide-react";
import { useState } from "react";
import type { CSSProperties, KeyboardEvent, ReactNode } from "react";
import { nearestValue, neighborOf, sliderScale } from "./slider-scale.ts";

interface SliderProps {
  inputId: string;
  control: SliderControl;
  value: number;
  onMove: (value: number) => void;
}

/**
 * Reaches the values that lie between two pixels of the track. The label only describes these
 * parts, so that it names one element: the slider.
 */
function Stepper({ control, value, onMove }: Omit<SliderProps, "inputId">): ReactNode {
  const [typed, setTyped] = useState<string>();
  function moveTo(next: number): void {
    setTyped(undefined);
    if (next !== value) onMove(next);
  }
  function commit(field: HTMLInputElement): void {
    const isNew = typed !== undefined && field.validity.valid;
    moveTo(isNew ? nearestValue(control, field.valueAsNumber) : value);
  }
  function onKeyDown(event: KeyboardEvent<HTMLInputElement>): void {
    const { key, currentTarget: field } = event;
    if (key === "Enter" && field.reportValidity()) commit(field);
    if (key === "Escape") setTyped(undefined);
    if (key === "ArrowUp" || key === "ArrowDown") {
      event.preventDefault();
      moveTo(neighborOf(control, value, key === "ArrowUp" ? 1 : -1));
    }
  }
  function button(name: string, direction: 1 | -1, icon: ReactNode): ReactNode {
    const next = neighborOf(control, value, direction);
    return (
      <button
        className="button"
        aria-label={name}
        title={control.label}
        aria-disabled={next === value}
        onClick={() => moveTo(next)}
      >
        {icon}
      </button>
    );
  }
  return (
    <span className="stepper">
      {button("Decrease", -1, <MinusIcon />)}
      <input
        type="number"
        required
        min={control.min}
        max={control.max}
        step="any"
        value={typed ?? formatSliderValue(value)}
        aria-label="Exact value"
        title={control.label}
        onChange={({ target }) => setTyped(target.value)}
        onBlur={({ target }) => commit(target)}
        onKeyDown={onKeyDown}
      />
      {button("Increase", 1, <PlusIcon />)}
    </span>
  );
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
      <Stepper control={control} value={value} onMove={onMove} />
    </>
  );
}
