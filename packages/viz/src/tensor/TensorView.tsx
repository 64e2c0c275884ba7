import { useMemo, type ReactNode } from "react";
import { Checkbox, Named, Scroller, Tabs } from "../react/controls.tsx";
import { Frame } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { printStyle, TableBody, TableHead } from "../react/tables.tsx";
import { useQuery } from "../react/use-query.ts";
import { viewOf, type KindProps } from "../react/view-definition.ts";
import { sampleSchema, sizeOf, type Mode, type TensorData } from "./data.ts";
import { tensorFigure } from "./figure.ts";
import { showsValues, tensorKind, valuesTable } from "./kind.ts";
import { gridOf, type Region } from "./region.ts";
import { modesOf, readElement, signature, statistics, type Scene } from "./scene.ts";
import { localScene, shownScene, wantedRegion, type TensorState } from "./state.ts";
import { canZoomIn, TensorControls, ZOOM_STEP, zoomed } from "./TensorControls.tsx";

const MODE_NAMES: Record<Mode, string> = {
  heatmap: "Heat map",
  values: "Values",
  histogram: "Histogram",
  images: "Images",
};

function Values({ scene }: { scene: Scene }): ReactNode {
  const table = valuesTable(scene);
  // The first column holds the rows' indices.
  const hintAt = (row: number, column: number): string => {
    const { heading, lines } = readElement(scene, row * (table.header.length - 1) + column - 1);
    return [heading, ...lines.map(({ name, value }) => `${name} ${value}`)].join("\n");
  };
  return (
    <Scroller name="Values">
      <table className="hsv-values" style={printStyle(table)}>
        <TableHead table={table} />
        <TableBody table={table} hintAt={hintAt} />
      </table>
    </Scroller>
  );
}

function Scalar({ scene }: { scene: Scene }): ReactNode {
  return (
    <dl className="hsv-facts">
      {readElement(scene, 0).lines.map(({ name, value }) => [
        <dt key={name}>{name}</dt>,
        <dd key={`${name}:`}>
          <code>{value}</code>
        </dd>,
      ])}
    </dl>
  );
}

function TensorView({
  data,
  width,
  state,
  update,
  query,
}: KindProps<TensorData, TensorState>): ReactNode {
  const { shape } = data;
  const { logColors = false } = state;
  const region = wantedRegion(data, state);
  const setRegion = (next: Region): void => update({ region: next });
  const isLocal = useMemo(() => localScene(data, state) !== undefined, [data, state]);
  const failure = useQuery({
    query,
    source: data.source,
    request: isLocal ? undefined : region,
    schema: sampleSchema,
    answer: state.fetched,
    onAnswer: (fetched) => update({ fetched }),
  });
  const scene = useMemo(() => shownScene(data, state), [data, state]);
  const figure = useMemo(() => tensorFigure(scene, width, logColors), [scene, width, logColors]);

  const { mode } = scene.region;
  const size = sizeOf(shape);
  const name = `Tensor, ${signature(data)}`;
  const zoomAt = ([column, row]: readonly number[]): void => {
    const { rows, columns } = gridOf(shape, scene.region);
    const at = [(row + 0.5) / rows.cells, (column + 0.5) / columns.cells];
    setRegion(zoomed(shape, scene.region, ZOOM_STEP, at));
  };
  const onPick = mode === "heatmap" && canZoomIn(shape, scene.region) ? zoomAt : undefined;
  let body = <Picture figure={figure} name={name} onPick={onPick} />;
  if (shape.length === 0) body = <Scalar scene={scene} />;
  else if (showsValues(scene)) body = <Values scene={scene} />;

  const lead = (
    <p>
      <span className="hsv-aside-after">
        <Named>{signature(data)}</Named>
      </span>{" "}
      <span className="hsv-aside">{statistics(scene)}</span>
    </p>
  );
  return (
    <Frame name={name} lead={lead}>
      {size > 1 && (
        <div className="hsv-controls">
          <Tabs
            name="Show as"
            value={region.mode}
            options={modesOf(data)}
            labelOf={(option) => MODE_NAMES[option]}
            onChange={(next) => setRegion({ ...region, mode: next })}
          />
          {region.mode === "heatmap" && (
            <Checkbox
              name="Log colours"
              checked={logColors}
              onChange={(next) => update({ logColors: next })}
            />
          )}
          {region.mode !== "histogram" && (
            <TensorControls shape={shape} region={region} onChange={setRegion} />
          )}
        </div>
      )}
      {failure && <p className="hsv-note hsv-alarm">{failure}</p>}
      {body}
      {mode !== "values" && shape.length > 0 && <Legend items={figure.legend} />}
    </Frame>
  );
}

export default viewOf(tensorKind, TensorView);
