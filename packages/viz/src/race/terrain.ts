import { formatOf } from "@halfstep/engine/formats";
import { range, sort } from "d3-array";
import { contours } from "d3-contour";
import { scaleLinear } from "d3-scale";
import { valuesBetween } from "../data/floats.ts";
import type { Chart } from "../figure/axes.ts";
import { dtypeColor, themed } from "../figure/colors.ts";
import type { LegendItem } from "../figure/marks.ts";
import { pathOf, pixel, shape, stroke, type Point, type Shape } from "../figure/svg.ts";
import { sampleField, type Field, type RaceData, type Viewport } from "./data.ts";
import { heightOf, SURFACES } from "./surfaces.ts";

const LEVELS = 14;
const [LIGHT, DARK] = [
  ["#fbfbfa", "#ccd7e6"],
  ["#191b1f", "#333e52"],
].map((ends) => scaleLinear([0, 1], ends));

/** The colour of the ground at a depth from 0 to 1. It is pale, so that the paths stand out. */
export const groundColor = (depth: number): string => themed(LIGHT(depth), DARK(depth));

/** Rings in the surface's own coordinates, for each level from the highest to the lowest. */
export type Terrain = Point[][][];

export function fieldOf(data: RaceData, viewport: Viewport): Field | undefined {
  return data.surface ? sampleField(heightOf(SURFACES[data.surface]), viewport, 150) : data.field;
}

/** Levels follow the quantiles of what is in view, closer towards the floor, so any zoom has some. */
export function terrainOf(field: Field | undefined): Terrain {
  const sorted = field?.values.filter(Number.isFinite).sort();
  if (!field || !sorted || sorted[0] === sorted.at(-1)) return [];
  const { columns, values, xDomain, yDomain } = field;
  const rows = values.length / columns;
  // d3 outlines what lies above a level, and it is the low ground that we shade.
  const depths = Array.from(values, (value) => (Number.isFinite(value) ? -value : -Infinity));
  const levels = range(LEVELS, 0, -1).map(
    (at) => sorted[Math.floor(sorted.length * (at / (LEVELS + 0.6)) ** 1.8)],
  );
  const tracer = contours().size([columns, rows]);
  const place = ([column, row]: number[]): Point => [
    xDomain[0] + ((column - 0.5) / (columns - 1)) * (xDomain[1] - xDomain[0]),
    yDomain[1] - ((row - 0.5) / (rows - 1)) * (yDomain[1] - yDomain[0]),
  ];
  return [...new Set(levels)].map((level) =>
    tracer
      .contour(depths, -level)
      .coordinates.flat()
      .map((ring) => ring.map(place)),
  );
}

/** Drops the points that lie within a tenth of a pixel of a straight line, most of a ring. */
function simplify(ring: Point[]): Point[] {
  const kept = ring.slice(0, 1);
  for (let at = 1; at < ring.length - 1; at++) {
    const [ax, ay] = kept[kept.length - 1];
    const [bx, by] = ring[at];
    const [cx, cy] = ring[at + 1];
    const offset = ((bx - ax) * (cy - ay) - (by - ay) * (cx - ax)) / Math.hypot(cx - ax, cy - ay);
    if (Math.abs(offset) > 0.1) kept.push(ring[at]);
  }
  return kept;
}

export function terrainShapes(terrain: Terrain, { x, y }: Chart): Shape[] {
  return terrain.map((rings, level) => {
    const d = rings.map((ring) => `${pathOf(simplify(ring.map((at) => [x(at[0]), y(at[1])])))}Z`);
    const depth = (level + 1) / terrain.length;
    const look = { fill: groundColor(depth), stroke: groundColor(depth + 0.55) };
    return shape("path", { d: d.join(""), fillRule: "evenodd", strokeWidth: 0.75, ...look });
  });
}

const CLOSEST_LINES = 7;

/** The values that each dtype can hold, once they are far enough apart to be seen. */
export function dtypeGrids(
  dtypes: string[],
  { box, x, y }: Chart,
): { shapes: Shape[]; legend: LegendItem[] } {
  // The coarser grid's points are the finer one's too, so it is drawn last and larger.
  const finestFirst = sort(dtypes, (dtype) => -formatOf(dtype).mantissaBits);
  const grids = finestFirst.flatMap((dtype) => {
    const linesOf = (scale: Chart["x"], size: number): number[] => {
      const [low, high] = scale.domain();
      const values = valuesBetween(formatOf(dtype), [low, high], size / CLOSEST_LINES) ?? [];
      return values.map((value) => pixel(scale(value)));
    };
    const xs = linesOf(x, box.width);
    const ys = linesOf(y, box.height);
    return xs.length + ys.length > 0 ? [{ dtype, color: dtypeColor(dtype), xs, ys }] : [];
  });
  return {
    shapes: grids.flatMap(({ color, xs, ys }, layer) => {
      const lines = [
        ...xs.map((at) => `M${at} ${box.y}v${box.height}`),
        ...ys.map((at) => `M${box.x} ${at}h${box.width}`),
      ];
      const points = xs.flatMap((left) => ys.map((top) => `M${left} ${top}h0`));
      return [
        stroke(lines.join(""), color, { opacity: 0.18 }),
        stroke(points.join(""), color, { strokeWidth: 2.5 + 1.5 * layer }),
      ];
    }),
    legend: grids.map(({ dtype, color }) => ({ name: `values of ${dtype}`, color, glyph: "grid" })),
  };
}
