import { range } from "d3-array";
import { useMemo, useState, type ReactNode } from "react";
import { Checkbox, Named, Scroller, Tabs } from "../react/controls.tsx";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { useQuery } from "../react/use-query.ts";
import { sampleSchema, sizeOf, type Mode, type TensorData } from "./data.ts";
import { tensorFigure } from "./figure.ts";
import { captioned, sceneSheet, sceneText, tensorKind } from "./kind.ts";
import { gridOf, type Region } from "./region.ts";
import { firstScene, localSample, modesOf, readElement, signature } from "./scene.ts";
import { statistics, textAt, type Scene } from "./scene.ts";
import { canZoomIn, TensorControls, ZOOM_STEP, zoomed } from "./TensorControls.tsx";

const MODE_NAMES: Record<Mode, string> = {
  heatmap: "Heat map",
  values: "Values",
  histogram: "Histogram",
  images: "Images",
};

function Values({ scene }: { scene: Scene }): ReactNode {
  const { rows, columns } = gridOf(scene.data.shape, scene.region);
  const cell = (at: number): ReactNode => {
    const { heading, lines } = readElement(scene, at);
    const title = [heading, ...lines.map(({ name, value }) => `${name} ${value}`)].join("\n");
    const className = Number.isFinite(scene.shown.values[at]) ? undefined : "hsv-alarm";
    return (
      <td key={at} title={title} className={className}>
        {textAt(scene, at)}
      </td>
    );
  };
  return (
    <Scroller name="Values">
      <table className="hsv-values">
        <thead>
          <tr>
            <th scope="col">{rows.axis < 0 ? "index" : `${rows.axis} \\ ${columns.axis}`}</th>
            {range(columns.cells).map((at) => (
              <th key={at} scope="col">
                {columns.start + at}
              </th>
            ))}
          </tr>
        </thead>
        <tbody>
          {range(rows.cells).map((row) => (
            <tr key={row}>
              <th scope="row">{rows.axis < 0 ? "value" : rows.start + row}</th>
              {range(row * columns.cells, (row + 1) * columns.cells).map(cell)}
            </tr>
          ))}
        </tbody>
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

function TensorView({ data, width, query }: KindProps<TensorData>): ReactNode {
  const { shape } = data;
  const first = useMemo(() => firstScene(data), [data]);
  const [choice, setChoice] = useState<{ of: string; region: Region }>();
  const [log, setLog] = useState(false);
  const identity = `${signature(data)} ${data.mode}`;
  const region = choice?.of === identity ? choice.region : first.region;
  const setRegion = (next: Region): void => setChoice({ of: identity, region: next });

  const local = useMemo(
    () => (region.mode === "histogram" ? first.shown : localSample(data, region)),
    [data, first, region],
  );
  const { latest, failure } = useQuery(
    query,
    data.source,
    local ? undefined : region,
    sampleSchema,
  );
  const scene = useMemo((): Scene => {
    if (local) return { ...first, region, shown: local };
    return latest ? { ...first, region: latest.request, shown: latest.reply } : first;
  }, [first, region, local, latest]);
  const figure = useMemo(() => tensorFigure(scene, width, log), [scene, width, log]);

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
  else if (mode === "values" && size > 0) body = <Values scene={scene} />;

  const lead = (
    <p>
      <span className="hsv-aside-after">
        <Named>{signature(data)}</Named>
      </span>{" "}
      <span className="hsv-aside">{statistics(scene)}</span>
    </p>
  );
  return (
    <Frame
      title={data.title}
      name={name}
      lead={lead}
      figure={() => captioned(scene, figure)}
      sheet={() => sceneSheet(scene)}
      text={sceneText(scene)}
    >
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
            <Checkbox name="Log colours" checked={log} onChange={setLog} />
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
