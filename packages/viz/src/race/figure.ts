import { chart, domainOf, type Chart } from "../figure/axes.ts";
import { INK, MUTED, PAPER, RULE } from "../figure/colors.ts";
import { cut } from "../figure/cut.ts";
import type { Figure, Probe } from "../figure/figure.ts";
import { clamp } from "../figure/format.ts";
import { drawLines } from "../figure/lines.ts";
import { glyph, glyphs, marker } from "../figure/marks.ts";
import { layersOver, markerArea } from "../figure/overlap.ts";
import { clip, dot, HALO, label, line, rect, RIGHT } from "../figure/svg.ts";
import { textWidth, type Box, type Point, type Shape } from "../figure/svg.ts";
import { plotFigure } from "../plot/figure.ts";
import type { RaceData, Viewport } from "./data.ts";
import { stateAt, stepIn, type Lane } from "./lanes.ts";
import { SURFACES } from "./surfaces.ts";
import { dtypeGrids, groundColor, terrainShapes, type Terrain } from "./terrain.ts";

export function stageChart(
  { xDomain, yDomain }: Viewport,
  width: number,
): Chart & { height: number } {
  const height = Math.round(clamp(width * 0.6, 310, 440));
  const xAxis = { title: "x", domain: xDomain, exact: true };
  const yAxis = { title: "y", domain: yDomain, exact: true };
  return { ...chart({ width, height, grid: false }, xAxis, yAxis), height };
}

export function inBox([x, y]: Point, box: Box): boolean {
  return x >= box.x && x <= box.x + box.width && y >= box.y && y <= box.y + box.height;
}

/** What lies under the paths, and does not change as they play. */
export function backdrop(
  data: RaceData,
  terrain: Terrain,
  dtypes: string[],
  frame: Chart,
): Pick<Figure, "shapes" | "legend"> {
  const grids = dtypeGrids(dtypes, frame);
  const minima = (data.surface ? SURFACES[data.surface].minima : []).map(([x, y]): Point => [
    frame.x(x),
    frame.y(y),
  ]);
  return {
    shapes: [
      clip(frame.box, [
        ...terrainShapes(terrain, frame),
        ...grids.shapes,
        glyphs(minima, "minimum", INK),
      ]),
    ],
    legend: [
      ...grids.legend,
      ...(minima.length > 0 ? [{ name: "minimum", color: INK, glyph: "minimum" as const }] : []),
      { name: "lower loss", color: groundColor(1) },
    ],
  };
}

/** The lane's places up to a step, short of any that is not finite. */
function placesOf(lane: Lane, step: number, { x, y }: Chart): Point[] {
  const end = Math.min(
    stepIn(lane, step) + 1,
    lane.ending?.kind === "nan" ? lane.ending.step : Infinity,
  );
  return Array.from(lane.position.x.subarray(0, end), (at, i) => [x(at), y(lane.position.y[i])]);
}

/**
 * Cuts the path to a margin around the box. Clamping each coordinate would bend a segment that
 * comes from far away, and a dashed line a million pixels long is slow to draw.
 */
function piecesWithin(places: Point[], box: Box): Point[][] {
  const margin = { x: box.x - 20, y: box.y - 20, width: box.width + 40, height: box.height + 40 };
  const pieces: Point[][] = [];
  for (let at = 1; at < places.length; at++) {
    const part = cut(places[at - 1], places[at], margin);
    if (part === undefined) continue;
    const [from, to] = part;
    const piece = from === places[at - 1] ? pieces.at(-1) : undefined;
    const pen = piece?.at(-1);
    if (!piece || !pen) pieces.push(part);
    else if (Math.hypot(to[0] - pen[0], to[1] - pen[1]) >= 0.7) piece.push(to);
  }
  return pieces;
}

/** Where a path ends, or else where it last left the box. */
function lastSeen(places: Point[], box: Box): Point | undefined {
  const last = places.findLastIndex((place) => inBox(place, box));
  const from = places[last];
  const to = places[last + 1];
  if (last < 0 || to === undefined) return from;
  const inner = { x: box.x + 1, y: box.y + 1, width: box.width - 2, height: box.height - 2 };
  return cut(from, to, inner)?.[1] ?? from;
}

/** Labels where runs end, each moved clear of those before it, or else left to the table. */
function endingMarks(lanes: Lane[], paths: Point[][], step: number, box: Box): Shape[] {
  const taken: Box[] = [];
  return lanes.flatMap(({ ending, color }, at) => {
    const head = ending?.kind === "nan" ? lastSeen(paths[at], box) : paths[at].at(-1);
    if (!ending || ending.step > step || !head || !inBox(head, box)) return [];
    const text = `step ${ending.step}`;
    const width = textWidth(text, 11) + 14;
    const leftward = head[0] + width + 16 > box.x + box.width;
    const x = leftward ? head[0] - 12 - width : head[0] + 12;
    const y = [14, -14, 28, -28, 42]
      .map((offset) => head[1] + offset)
      .filter((top) => top > box.y + 7 && top < box.y + box.height - 7)
      .find((top) => !taken.some((b) => Math.abs(b.y - top) < 13 && Math.abs(b.x - x) < width));
    if (y === undefined) return [];
    taken.push({ x, y, width, height: 13 });
    const [signX, textX] = leftward ? [x + width - 2, x + width - 11] : [x + 2, x + 11];
    return [
      line(head, [signX + (leftward ? 5 : -5), y], color, { opacity: 0.6 }),
      glyph([signX, y], ending.kind, color),
      label([textX, y], text, { ...HALO, fontSize: 11, fill: INK, ...(leftward && RIGHT) }),
    ];
  });
}

function probeOf(lanes: Lane[], paths: Point[][], box: Box): Probe {
  return {
    columns: Math.max(0, ...paths.map((path) => path.length)),
    rows: lanes.length,
    locate([x, y]) {
      let [best, least]: [readonly [number, number] | undefined, number] = [undefined, 14];
      paths.forEach((path, row) =>
        path.forEach((place, column) => {
          const distance = Math.hypot(place[0] - x, place[1] - y);
          if (distance < least) [best, least] = [[column, row], distance];
        }),
      );
      return best;
    },
    read([column, row]) {
      const step = Math.min(column, paths[row].length - 1);
      if (step < 0) return undefined;
      const [x, y] = paths[row][step];
      const at: Point = [clamp(x, box.x, box.x + box.width), clamp(y, box.y, box.y + box.height)];
      return {
        at,
        heading: `${lanes[row].name}, step ${step}`,
        lines: stateAt(lanes[row], step),
        highlight: [dot(at, 5, { fill: PAPER, stroke: lanes[row].color, strokeWidth: 2.5 })],
      };
    },
  };
}

export interface Stage {
  frame: Chart & { height: number };
  lanes: Lane[];
  start: Point;
  step: number;
}

export function stageFigure({ frame, lanes, start, step }: Stage, width: number): Figure {
  const { box, height } = frame;
  const paths = lanes.map((lane) => placesOf(lane, step, frame));
  const lines = drawLines(
    lanes.map(({ color, variant }, at) => ({
      color,
      variant,
      pieces: piecesWithin(paths[at], box),
    })),
    box,
  );
  const ends = lanes.map(({ color }, at) => {
    const [left, top] = paths[at].at(-1) ?? [NaN, NaN];
    return { color, left: [left], top: [top] };
  });
  const layers = layersOver(ends);
  const heads = lanes.flatMap((lane, at) => {
    const head = paths[at].at(-1);
    return head ? [marker(head, lane.optimizer, lane.color, markerArea(80, layers[at]))] : [];
  });
  const origin: Point = [frame.x(start[0]), frame.y(start[1])];
  const shapes = [
    ...frame.axes,
    clip(box, [
      ...lines,
      dot(origin, 4.5, { fill: PAPER, stroke: INK, strokeWidth: 2 }),
      label([origin[0] + 19, origin[1]], "start", { ...HALO, fontSize: 11, fill: INK }),
      ...heads,
      ...endingMarks(lanes, paths, step, box),
    ]),
    rect(box, { fill: "none", stroke: RULE }),
  ];
  return { width, height, shapes, legend: [], probe: probeOf(lanes, paths, box) };
}

export function lossFigure(lanes: Lane[], steps: number, width: number): Figure & { frame: Chart } {
  const positive = lanes.every(({ loss }) => !loss.some((value) => value < 0));
  const series = lanes.map(({ name, loss }) => ({ name, x: loss.map((_, at) => at), y: loss }));
  const settings = { title: "", xLabel: "step", yLabel: "loss", mark: "line" } as const;
  const yScale = positive ? "log" : "linear";
  // A run that blows up leaves through the top, where it would flatten all the others.
  const ceiling = 10 * Math.max(...lanes.map(({ loss }) => Math.abs(loss[0])));
  const [low, high] = domainOf(
    lanes.map(({ loss }) => loss),
    positive,
  );
  const yDomain: [number, number] | undefined =
    low < ceiling && ceiling < high ? [low, ceiling] : undefined;
  const figure = plotFigure(
    { ...settings, xScale: "linear", yScale, yDomain, xDomain: [0, Math.max(1, steps)], series },
    width,
    { height: 200, styles: lanes },
  );
  const { box, x, y } = figure.frame;
  const stalls = lanes.flatMap(({ ending, loss, color }) => {
    const at: Point | undefined = ending && [x(ending.step), y(loss[ending.step])];
    return at && ending?.kind === "stall" && inBox(at, box) ? [glyph(at, "stall", color)] : [];
  });
  return { ...figure, shapes: [...figure.shapes, ...stalls], legend: [] };
}

export function withPlayhead(figure: Figure & { frame: Chart }, step: number): Figure {
  const { box, x } = figure.frame;
  const rule = line([x(step), box.y], [x(step), box.y + box.height], MUTED, {
    strokeDasharray: "2 4",
  });
  return { ...figure, shapes: [...figure.shapes, rule] };
}
