import type { ReactNode } from "react";
import { Scroller } from "../react/controls.tsx";
import { Frame } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { TableBody, TableHead } from "../react/tables.tsx";
import { useQuery } from "../react/use-query.ts";
import { viewOf, type KindProps } from "../react/view-definition.ts";
import { fieldSchema, runsSchema, type RaceData, type Viewport } from "./data.ts";
import { raceKind } from "./kind.ts";
import { dtypesOf } from "./lanes.ts";
import { Panner, Player, Rates } from "./RaceControls.tsx";
import { raceScene } from "./scene.ts";
import { Stage } from "./Stage.tsx";
import type { RaceState } from "./state.ts";
import { coarsest, gridViewport, headOf, middleOf, pan, slide, zoom } from "./viewport.ts";

const RESET: RaceState = {
  step: undefined,
  viewport: undefined,
  setup: undefined,
  rerun: undefined,
  resampled: undefined,
};

function RaceView({
  data,
  width,
  state,
  update,
  query,
}: KindProps<RaceData, RaceState>): ReactNode {
  const { source } = data;
  const failure = useQuery({
    query,
    source,
    request: state.setup && { race: state.setup },
    schema: runsSchema,
    answer: state.rerun,
    onAnswer: (rerun) => update({ rerun }),
  });
  useQuery({
    query,
    source,
    request: state.viewport && !data.surface ? { field: state.viewport } : undefined,
    schema: fieldSchema,
    answer: state.resampled,
    onAnswer: (resampled) => update({ resampled }),
  });

  const scene = raceScene(data, width, state);
  const { lanes, step, viewport, table } = scene;
  const setup = state.setup ?? scene.setup;
  const setStep = (next: number): void => update({ step: next });
  const changeViewport = (change: (old: Viewport) => Viewport): void =>
    update((old) => {
      // A move that is refused gives back the old viewport, which at first is the whole race.
      const { xDomain, yDomain } = change(old.viewport ?? data);
      return { viewport: { xDomain, yDomain } };
    });
  const setMoved = (next: Viewport): void => changeViewport(() => next);

  const focus = coarsest(lanes, step);
  function zoomIn(): void {
    const from = middleOf(viewport);
    const to = focus ? headOf(focus, step) : from;
    setMoved(zoom(pan(viewport, [to[0] - from[0], to[1] - from[1]]), 3, to));
  }

  return (
    <Frame
      name="Optimizer trajectories"
      lead={<Legend items={scene.legend} hidden={state.hidden} onChange={update} />}
    >
      <Stage
        figure={scene.stage}
        under={scene.ground.shapes}
        frame={scene.frame}
        start={setup.start}
        onViewport={changeViewport}
        onStart={source ? (start) => update({ setup: { ...setup, start } }) : undefined}
        onStep={setStep}
      />
      {failure && <p className="hsv-note hsv-alarm">{failure}</p>}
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
          {dtypesOf(lanes).map((dtype) => (
            <button
              key={dtype}
              type="button"
              onClick={() => setMoved(gridViewport(lanes, dtype, step))}
            >
              {`Zoom to the ${dtype} grid`}
            </button>
          ))}
          <button
            type="button"
            disabled={!state.setup && !state.viewport}
            onClick={() => update(RESET)}
          >
            Reset
          </button>
        </div>
      </div>
      <Rates
        optimizers={data.optimizers}
        rates={setup.rates}
        onChange={(rates) => update({ setup: { ...setup, rates } })}
      />
      <Picture figure={scene.losses} name="Loss by step" onPick={([picked]) => setStep(picked)} />
      <details open={!table.isFolded}>
        <summary
          onClick={(event) => {
            event.preventDefault();
            update({ isTableOpen: table.isFolded });
          }}
        >
          {table.caption}
        </summary>
        <Scroller name={`The runs at step ${step}`}>
          <table className="hsv-compact">
            <TableHead table={table} />
            <TableBody table={table} />
          </table>
        </Scroller>
      </details>
    </Frame>
  );
}

export default viewOf(raceKind, RaceView);
