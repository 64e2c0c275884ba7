import { range } from "d3-array";
import type { ReactNode } from "react";
import { Select, Slider } from "../react/controls.tsx";
import { spanText } from "./kind.ts";
import { batchOf, gridOf, pageOf, type Region } from "./region.ts";

interface Props {
  shape: number[];
  region: Region;
  onChange: (region: Region) => void;
}

export const ZOOM_STEP = 4;

/** Magnifies about a place, given as a share of the rows and of the columns on show. */
export function zoomed(shape: number[], region: Region, by: number, at = [0.5, 0.5]): Region {
  const next = { ...region, zoom: Math.max(1, region.zoom * by) };
  const before = gridOf(shape, region);
  const after = gridOf(shape, next);
  const start = [...before.start];
  (["rows", "columns"] as const).forEach((name, side) => {
    const { axis, span } = before[name];
    if (axis >= 0) start[axis] += Math.round(at[side] * span - after[name].span / 2);
  });
  return { ...next, start: gridOf(shape, { ...next, start }).start };
}

export function canZoomIn(shape: number[], region: Region): boolean {
  const now = gridOf(shape, region);
  const next = gridOf(shape, zoomed(shape, region, ZOOM_STEP));
  return next.rows.span < now.rows.span || next.columns.span < now.columns.span;
}

/** Which axes run down and across, and a slider for each axis that is not seen whole. */
export function TensorControls({ shape, region, onChange }: Props): ReactNode {
  const moveTo = (axis: number, index: number): void =>
    onChange({ ...region, start: region.start.with(axis, index) });
  const batch = region.mode === "images" ? batchOf(shape) : undefined;
  if (batch) {
    const { first, count } = pageOf(batch, region);
    if (count === batch.count) return null;
    const slider = { value: first, max: batch.count - count, text: spanText(first, count) };
    return <Slider name="Images" {...slider} onChange={(index) => moveTo(0, index)} />;
  }

  const grid = gridOf(shape, region);
  const pick = (side: number, axis: number): void => {
    const axes: Region["axes"] = [...region.axes];
    if (axes[1 - side] === axis) axes[1 - side] = axes[side];
    axes[side] = axis;
    onChange({ ...region, axes, zoom: 1 });
  };
  const zoomable = region.mode === "heatmap" && (region.zoom > 1 || canZoomIn(shape, region));
  return (
    <>
      {shape.length > 1 &&
        ["Rows", "Columns"].map((name, side) => (
          <Select
            key={name}
            name={name}
            value={region.axes[side]}
            options={range(shape.length)}
            labelOf={(axis) => `axis ${axis}`}
            onChange={(axis) => pick(side, axis)}
          />
        ))}
      {zoomable && (
        <div className="hsv-field">
          <button
            type="button"
            disabled={!canZoomIn(shape, region)}
            onClick={() => onChange(zoomed(shape, region, ZOOM_STEP))}
          >
            Zoom in
          </button>
          <button
            type="button"
            disabled={region.zoom === 1}
            onClick={() => onChange(zoomed(shape, region, 1 / ZOOM_STEP))}
          >
            Zoom out
          </button>
        </div>
      )}
      {shape.map((size, axis) => {
        const length = [grid.rows, grid.columns].find((side) => side.axis === axis)?.span ?? 1;
        const value = grid.start[axis];
        const slider = { value, max: size - length, text: spanText(value, length) };
        if (length >= size) return null;
        return (
          <Slider
            key={axis}
            name={`Axis ${axis}`}
            {...slider}
            onChange={(at) => moveTo(axis, at)}
          />
        );
      })}
    </>
  );
}
