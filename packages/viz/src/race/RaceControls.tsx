import { useEffect, useState, type ReactNode } from "react";
import { brief } from "../figure/format.ts";
import type { Point } from "../figure/svg.ts";
import { Slider } from "../react/controls.tsx";
import { useLatest } from "../react/hooks.ts";
import type { RaceData, Setup } from "./data.ts";

const PLAY_MS = 8000;

interface PlayerProps {
  step: number;
  steps: number;
  onStep: (step: number) => void;
}

export function Player({ step, steps, onStep }: PlayerProps): ReactNode {
  const [playingFrom, setPlayingFrom] = useState<number>();
  const advance = useLatest((next: number) => {
    onStep(Math.min(steps, next));
    if (next >= steps) setPlayingFrom(undefined);
  });
  useEffect(() => {
    if (playingFrom === undefined) return undefined;
    const began = performance.now();
    let frame = requestAnimationFrame(function tick() {
      // Slowly at first, where a descent does the most.
      const progress = Math.sqrt(playingFrom / steps) + (performance.now() - began) / PLAY_MS;
      advance.current(Math.round(steps * progress ** 2));
      frame = requestAnimationFrame(tick);
    });
    return () => cancelAnimationFrame(frame);
  }, [playingFrom, steps, advance]);

  const playing = playingFrom !== undefined;
  return (
    <>
      <button
        type="button"
        style={{ minWidth: 60 }}
        disabled={steps === 0}
        onClick={() => setPlayingFrom(playing ? undefined : step % steps)}
      >
        {playing ? "Pause" : "Play"}
      </button>
      <Slider
        name="Step"
        value={step}
        max={steps}
        onChange={(next) => {
          setPlayingFrom(undefined);
          onStep(next);
        }}
      />
    </>
  );
}

const PAN_STRIDE = 1 / 4;
const DIRECTIONS: [name: string, sign: string, x: number, y: number][] = [
  ["left", "←", -1, 0],
  ["up", "↑", 0, 1],
  ["down", "↓", 0, -1],
  ["right", "→", 1, 0],
];

/** For keyboards, and for fingers, whose drag scrolls the page. It gives shares of the viewport. */
export function Panner({ onPan }: { onPan: (shares: Point) => void }): ReactNode {
  return (
    <div className="hsv-buttons">
      {DIRECTIONS.map(([name, sign, x, y]) => (
        <button
          key={name}
          type="button"
          aria-label={`Pan ${name}`}
          onClick={() => onPan([x * PAN_STRIDE, y * PAN_STRIDE])}
        >
          {sign}
        </button>
      ))}
    </div>
  );
}

const NOTCHES_PER_DECADE = 20;

interface RatesProps {
  optimizers: RaceData["optimizers"];
  rates: Setup["rates"];
  onChange: (rates: Setup["rates"]) => void;
}

/** Two decades each way from the rate that the cell gave. */
export function Rates({ optimizers, rates, onChange }: RatesProps): ReactNode {
  return (
    <div className="hsv-grid">
      {optimizers.map(({ name, learningRate: first }, at) => {
        const rate = rates[at];
        if (!first || !rate) return null;
        const rateAt = (notch: number): number =>
          notch === 0 ? first : Number((first * 10 ** (notch / NOTCHES_PER_DECADE)).toPrecision(3));
        return (
          <Slider
            key={at}
            name={`Learning rate of ${name}`}
            caption={`${name} rate`}
            min={-2 * NOTCHES_PER_DECADE}
            max={2 * NOTCHES_PER_DECADE}
            value={Math.round(NOTCHES_PER_DECADE * Math.log10(rate / first))}
            text={brief(rate, 3)}
            onChange={(notch) => onChange(rates.with(at, rateAt(notch)))}
          />
        );
      })}
    </div>
  );
}
