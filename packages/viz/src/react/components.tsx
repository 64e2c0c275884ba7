import { formatOf, roundTo } from "@halfstep/engine/formats";
import { useState, type ReactNode } from "react";
import * as v from "valibot";
import { floatDtype } from "../data/floats.ts";
import { parse, VERSION } from "../data/kind.ts";
import { numbers } from "../data/numbers.ts";
import { layersSchema } from "../ranges/data.ts";
import { measureLayer } from "../ranges/measure.ts";
import type * as Props from "./props.ts";
import { Stage, type ViewProps } from "./View.tsx";

function same(a: unknown, b: unknown): boolean {
  if (Object.is(a, b)) return true;
  if (typeof a !== "object" || typeof b !== "object" || a === null || b === null) return false;
  const [left, right] = [a, b] as Record<string, unknown>[];
  if (Array.isArray(a) || ArrayBuffer.isView(a)) {
    const list = a as unknown[];
    return list.length === right.length && list.every((item, at) => same(item, right[at]));
  }
  const keys = Object.keys(a);
  return same(keys, Object.keys(b)) && keys.every((key) => same(left[key], right[key]));
}

interface PlainProps extends Pick<ViewProps, "onRevealSource"> {
  kind: string;
  fields: object;
  store?: (data: unknown) => unknown;
}

function Plain({ kind, fields, ...rest }: PlainProps): ReactNode {
  const data = { ...fields, version: VERSION, kind };
  // Inline props are new on each render of the page, and new data undoes what the reader did.
  const [kept, keep] = useState(data);
  if (!same(kept, data)) keep(data);
  return <Stage data={kept} {...rest} />;
}

const elementsSchema = v.object({ dtype: v.string(), values: numbers });

function roundElements(data: unknown): unknown {
  const { dtype, values } = parse(elementsSchema, data);
  if (!v.is(floatDtype, dtype)) return data;
  const format = formatOf(dtype);
  return { ...(data as object), values: values.map((value) => roundTo(format, value)) };
}

function measureLayers(data: unknown): unknown {
  const { layers, ...settings } = parse(layersSchema, data);
  const rows = Object.entries(layers).flatMap(([name, values]) =>
    measureLayer(name, values, settings.dtypes),
  );
  return { ...settings, rows };
}

/** Lines and points. */
export function PlotView(props: Props.PlotViewProps): ReactNode {
  return <Plain kind="plot" fields={props} />;
}

/** Rows of values, which the reader can sort. */
export function TableView(props: Props.TableViewProps): ReactNode {
  return <Plain kind="table" fields={props} />;
}

/** A tensor as a heat map, values, a histogram or images. */
export function TensorView(props: Props.TensorViewProps): ReactNode {
  return <Plain kind="tensor" fields={props} store={roundElements} />;
}

/** One number's bits, and its place in every format. */
export function BitsView(props: Props.BitsViewProps): ReactNode {
  return <Plain kind="bits" fields={props} />;
}

/** Optimizers' paths over the contours of a loss. */
export function TrajectoriesView(props: Props.TrajectoriesViewProps): ReactNode {
  return <Plain kind="trajectories" fields={props} />;
}

/** A model's variables over time, and their paths in two dimensions. */
export function RecordingView(props: Props.RecordingViewProps): ReactNode {
  return <Plain kind="recording" fields={props} />;
}

/** Error against float64 by op and by step, and the causes of failure. */
export function PrecisionView({ onRevealSource, ...fields }: Props.PrecisionViewProps): ReactNode {
  return <Plain kind="precision" fields={fields} onRevealSource={onRevealSource} />;
}

/** Each layer's magnitudes over each format's range. */
export function RangesView(props: Props.RangesViewProps): ReactNode {
  return <Plain kind="ranges" fields={props} store={measureLayers} />;
}

/** A graph whose scopes fold, with edges coloured by dtype. */
export function GraphView(props: Props.GraphViewProps): ReactNode {
  return <Plain kind="graph" fields={props} />;
}
