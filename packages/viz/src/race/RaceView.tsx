import { useMemo, useState, type ReactNode } from "react";
import { stack } from "../figure/figure.ts";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { useToggles } from "../react/hooks.ts";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { useQuery } from "../react/use-query.ts";
import { fieldSchema, runsSchema, type RaceData, type Setup, type Viewport } from "./data.ts";
import { backdrop, lossFigure, stageChart, stageFigure, withPlayhead } from "./figure.ts";
import { raceKind } from "./kind.ts";
import { dtypesOf, lanesOf, legendOf } from "./lanes.ts";
import { Panner, Player, Rates, Standings } from "./RaceControls.tsx";
import { Stage } from "./Stage.tsx";
import { fieldOf, terrainOf } from "./terrain.ts";
import { closeUp, coarsest, headOf, middleOf, pan, slide, zoom } from "./viewport.ts";

function RaceView({ data, width, query }: KindProps<RaceData>): ReactNode {
  const [changed, setChanged] = useState<Setup>();
  const [moved, setMoved] = useState<Viewport>();
  const [scrubbed, setStep] = useState(Infinity);
  const toggles = useToggles();
  const { hidden } = toggles;
  const step = Math.min(scrubbed, data.steps);
  const viewport = moved ?? data;

  const rerun = useQuery(query, data.source, changed && { race: changed }, runsSchema);
  const ownField = moved && !data.surface ? { field: moved } : undefined;
  const resampled = useQuery(query, data.source, ownField, fieldSchema).latest?.reply;
  const rates = data.optimizers.map(({ learningRate }) => learningRate ?? null);
  const setup = changed ?? { start: data.start, rates };
  const runs = rerun.latest?.reply ?? data.runs;
  const start = rerun.latest?.request.race.start ?? data.start;

  const all = useMemo(() => lanesOf(data, runs), [data, runs]);
  const lanes = useMemo(
    () => all.filter(({ keys }) => !keys.some((key) => hidden.has(key))),
    [all, hidden],
  );
  const frame = useMemo(() => stageChart(viewport, width), [viewport, width]);
  const terrain = useMemo(
    () => terrainOf(resampled ?? fieldOf(data, viewport)),
    [resampled, data, viewport],
  );
  const dtypes = dtypesOf(lanes).join();
  const under = useMemo(
    () => backdrop(data, terrain, dtypes.split(",").filter(Boolean), frame),
    [data, terrain, dtypes, frame],
  );
  const stage = useMemo(
    () => stageFigure({ frame, lanes, start, step }, width),
    [frame, lanes, start, step, width],
  );
  const losses = useMemo(() => lossFigure(lanes, data.steps, width), [lanes, data, width]);
  const playing = useMemo(() => withPlayhead(losses, step), [losses, step]);
  const legend = [...legendOf(data, all), ...under.legend];
  const current = useMemo(
    (): RaceData => ({ ...data, runs, start: [...start] }),
    [data, runs, start],
  );
  const text = useMemo(() => raceKind.text(current), [current]);

  const focus = coarsest(lanes, step);
  function zoomIn(): void {
    const [from, to] = [middleOf(viewport), focus ? headOf(focus, step) : middleOf(viewport)];
    setMoved(zoom(pan(viewport, [to[0] - from[0], to[1] - from[1]]), 3, to));
  }
  function reset(): void {
    setChanged(undefined);
    setMoved(undefined);
    setStep(Infinity);
  }

  return (
    <Frame
      title={data.title}
      name="Optimizer trajectories"
      lead={<Legend items={legend} toggles={toggles} />}
      figure={() => stack({ ...stage, shapes: [...under.shapes, ...stage.shapes], legend }, losses)}
      sheet={() => raceKind.sheet(current)}
      text={text}
    >
      <Stage
        figure={stage}
        under={under.shapes}
        frame={frame}
        start={setup.start}
        onViewport={(change) => setMoved((old) => change(old ?? data))}
        onStart={data.source ? (next) => setChanged({ ...setup, start: next }) : undefined}
        onStep={setStep}
      />
      {rerun.failure && <p className="hsv-note hsv-alarm">{rerun.failure}</p>}
      <div className="hsv-controls">
        <Player step={step} steps={data.steps} onStep={setStep} />
      </div>
      <div className="hsv-controls">
        <Panner onPan={(shares) => setMoved(slide(viewport, shares))} />
        <div className="hsv-buttons">
          <button type="button" aria-label="Zoom in" onClick={zoomIn}>
            +
          </button>
          <button
            type="button"
            aria-label="Zoom out"
            onClick={() => setMoved(zoom(viewport, 1 / 3, middleOf(viewport)))}
          >
            −
          </button>
          {focus && (
            <button type="button" onClick={() => setMoved(closeUp(focus, step, viewport))}>
              Zoom to the {focus.dtype} grid
            </button>
          )}
          <button type="button" disabled={!changed && !moved} onClick={reset}>
            Reset
          </button>
        </div>
      </div>
      <Rates
        optimizers={data.optimizers}
        rates={setup.rates}
        onChange={(next) => setChanged({ ...setup, rates: next })}
      />
      <Picture figure={playing} name="Loss by step" onPick={([picked]) => setStep(picked)} />
      <details open={all.length <= 6}>
        <summary>Positions, gradients and slots at step {step}</summary>
        <Standings lanes={lanes} step={step} />
      </details>
    </Frame>
  );
}

export default viewOf(raceKind, RaceView);
