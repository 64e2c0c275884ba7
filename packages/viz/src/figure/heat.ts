import { range } from "d3-array";
import { INK, PAPER, WASH } from "./colors.ts";
import type { Cell, Figure, Reading } from "./figure.ts";
import { brief, clamp } from "./format.ts";
import { glyphs, type Glyph, type LegendItem } from "./marks.ts";
import { raster, type Rgba } from "./raster.ts";
import { CENTRED, fitText, label, pixel, rect, RIGHT, stroke, textWidth } from "./svg.ts";
import type { Box, Point, Shape } from "./svg.ts";

export interface HeatAxis {
  title: string;
  /** The number of cells, the index of the first, and how many indices each stands for. */
  cells: number;
  start: number;
  step: number;
}

export interface Heat {
  rows: HeatAxis;
  columns: HeatAxis;
  values: ArrayLike<number>;
  /** What the colours show. */
  quantity: string;
  /** The magnitude that gets the full colour. Without it there are no colours. */
  limit?: number;
  log?: boolean;
  /** The most that the cells may take up, in pixels. */
  tallest?: number;
  /** Values below it, other than 0, are marked as subnormal. */
  smallestNormal?: number;
  /** Written in the cells, if all of them have room. */
  textOf?: (index: number) => string;
  read(index: number): Pick<Reading, "heading" | "lines">;
}

const LOG_DECADES = 8;
/** The least distance between glyphs. */
const PITCH = 12;

/** Zero is transparent, so that one image serves both themes. */
function colorOf(strength: number): Rgba {
  const alpha = 235 * Math.min(1, Math.abs(strength));
  return strength < 0 ? [43, 118, 222, alpha] : [226, 72, 48, alpha];
}

function strengthOf(value: number, { limit = Infinity, log }: Heat): number {
  if (!log || value === 0) return value / limit;
  return Math.sign(value) * Math.max(0.06, 1 + Math.log10(Math.abs(value) / limit) / LOG_DECADES);
}

const SPECIALS: [Glyph, string, (value: number, smallestNormal: number) => boolean][] = [
  ["nan", "NaN", Number.isNaN],
  ["infinity", "+Infinity", (value) => value === Infinity],
  ["negativeInfinity", "−Infinity", (value) => value === -Infinity],
  ["subnormal", "subnormal", (value, smallest) => value !== 0 && Math.abs(value) < smallest],
];

/** Where cells are smaller than a glyph, one glyph stands for its neighbours too. */
export function specialMarks(
  values: ArrayLike<number>,
  smallestNormal: number,
  placeOf: (index: number) => Point,
): { shapes: Shape[]; legend: LegendItem[] } {
  const found = SPECIALS.flatMap(([glyph, name, test]) => {
    const places = new Map<number, Point>();
    let crowded = false;
    for (let at = 0; at < values.length; at++) {
      if (!test(values[at], smallestNormal)) continue;
      const [x, y] = placeOf(at);
      const key = Math.floor(x / PITCH) * 4096 + Math.floor(y / PITCH);
      crowded ||= places.has(key);
      if (!places.has(key)) places.set(key, [x, y]);
    }
    // Left on their cells, a field of them would beat against the pitch.
    const snap = (at: number): number => (Math.floor(at / PITCH) + 0.5) * PITCH;
    if (crowded && places.size > 50)
      places.forEach(([x, y], key) => places.set(key, [snap(x), snap(y)]));
    return places.size > 0 ? [{ glyph, name, places: [...places.values()] }] : [];
  });
  return {
    shapes: found.map(({ glyph, places }) => glyphs(places, glyph, INK)).reverse(),
    legend: found.map(({ glyph, name }) => ({ name, glyph, color: INK })),
  };
}

function indexTicks({ cells, start, step }: HeatAxis, size: number, room: number): Point[] {
  const least = (room / size) * step;
  const strides = range(30).map((at) => [1, 2, 5][at % 3] * 10 ** Math.floor(at / 3));
  const stride = strides.find((candidate) => candidate >= least) ?? 1e10;
  const indices = range(Math.ceil(start / stride) * stride, start + cells * step, stride);
  return indices.map((index) => [index, ((index - start + 0.5) / step) * size]);
}

function colorBar(heat: Heat, box: Box, width: number): Shape[] {
  if (heat.limit === undefined) return [];
  const signed = Array.prototype.some.call(heat.values, (value: number) => value < 0);
  const y = box.y + box.height + 10;
  const small = { fontSize: 11 };
  const title = `${heat.quantity}${heat.log ? `, log scale over ${LOG_DECADES} decades` : ""}`;
  return [
    rect(box, { fill: WASH }),
    raster(box, [101, 1], (at) => colorOf(signed ? at / 50 - 1 : at / 100)),
    label([box.x, y], signed ? brief(-heat.limit, 3) : "0", small),
    ...(signed ? [label([box.x + box.width / 2, y], "0", { ...small, ...CENTRED })] : []),
    label([box.x + box.width, y], brief(heat.limit, 3), { ...small, ...RIGHT }),
    label(
      [Math.max(0, Math.min(box.x, width - textWidth(title, 11))), box.y - 10],
      fitText(title, width, 11),
      small,
    ),
  ];
}

export function heatFigure(heat: Heat, width: number): Figure {
  const { rows, columns, values, tallest = 400 } = heat;
  const lastOf = (axis: HeatAxis): string => String(axis.start + axis.cells * axis.step);
  const left = rows.title ? Math.ceil(textWidth(lastOf(rows), 11)) + 26 : 0;
  const room = width - left - 10;
  const texts = heat.textOf && values.length <= 400 ? range(values.length).map(heat.textOf) : [];
  const needed = Math.max(
    36,
    ...texts.map((text) => textWidth(text, 11) + (/^-?[NI]/.test(text) ? 26 : 10)),
  );
  const written = texts.length > 0 && needed * columns.cells <= room && rows.cells <= 20;
  // Square cells where they fit; a long side is squeezed before a short one gets too thin to see.
  const side = Math.min(36, room / columns.cells, tallest / rows.cells);
  const cellWidth = written ? needed : Math.min(room / columns.cells, Math.max(side, 12));
  const cellHeight = written
    ? 28
    : Math.min(tallest / rows.cells, Math.max(side, 24 / rows.cells, 4));
  const skew = Math.abs(rows.cells * rows.step - columns.cells * columns.step);
  const squared = skew < Math.max(rows.step, columns.step) && !written;
  const boxWidth = cellWidth * columns.cells;
  const boxHeight = cellHeight * rows.cells;
  const square = Math.min(boxWidth, boxHeight);
  const box = squared
    ? { x: left, y: 38, width: square, height: square }
    : { x: left, y: columns.title ? 38 : 0, width: boxWidth, height: boxHeight };
  if (!columns.title) box.y = 0;
  const across = box.width / columns.cells;
  const down = box.height / rows.cells;
  const cellBox = ([column, row]: Cell): Box => {
    return { x: box.x + column * across, y: box.y + row * down, width: across, height: down };
  };
  const middleOf = (index: number): Point => [
    box.x + ((index % columns.cells) + 0.5) * across,
    box.y + (Math.floor(index / columns.cells) + 0.5) * down,
  ];

  const specials = specialMarks(values, heat.smallestNormal ?? 0, (index) => {
    const [x, y] = middleOf(index);
    return written ? [x - across / 2 + 7, y - 7] : [x, y];
  });
  const shapes = [
    rect(box, { fill: WASH }),
    raster(box, [columns.cells, rows.cells], (at) =>
      Number.isNaN(values[at])
        ? [128, 134, 148, 150]
        : colorOf(clamp(strengthOf(values[at], heat), -1, 1) * (written ? 0.72 : 1)),
    ),
  ];
  if (Math.min(across, down) >= 11) {
    const gaps = [
      ...range(1, columns.cells).map(
        (at) => `M${pixel(box.x + at * across)} ${box.y}v${box.height}`,
      ),
      ...range(1, rows.cells).map((at) => `M${box.x} ${pixel(box.y + at * down)}h${box.width}`),
    ];
    shapes.push(stroke(gaps.join(""), PAPER, { strokeLinecap: "butt" }));
  }
  const tick = { fontSize: 11, ...CENTRED };
  if (written)
    shapes.push(...texts.map((text, at) => label(middleOf(at), text, { ...tick, fill: INK })));
  shapes.push(...specials.shapes);
  if (columns.title) {
    const ticks = indexTicks(columns, across, textWidth(lastOf(columns), 11) + (written ? 8 : 16));
    shapes.push(
      label([box.x, 8], fitText(`${columns.title} →`, room), { fill: INK }),
      ...ticks.map(([index, at]) => label([box.x + at, 28], String(index), tick)),
    );
  }
  if (rows.title) {
    const ticks = indexTicks(rows, down, written ? 14 : 26);
    const transform = `translate(7 ${box.y}) rotate(-90)`;
    shapes.push(
      label([0, 0], `← ${rows.title}`, { fill: INK, transform, ...RIGHT }),
      ...ticks.map(([index, at]) =>
        label([left - 6, box.y + at], String(index), { ...tick, ...RIGHT }),
      ),
    );
  }
  const bar = { x: box.x, y: box.y + box.height + 26, width: Math.min(room, 200), height: 8 };
  shapes.push(...colorBar(heat, bar, width));

  return {
    width,
    height: Math.ceil(bar.y + 26),
    shapes,
    legend: specials.legend,
    probe: {
      columns: columns.cells,
      rows: rows.cells,
      locate([x, y]) {
        const cell = [Math.floor((x - box.x) / across), Math.floor((y - box.y) / down)] as const;
        return cell[0] >= 0 && cell[1] >= 0 ? cell : undefined;
      },
      read(cell) {
        const index = cell[1] * columns.cells + cell[0];
        const outline = rect(cellBox(cell), { fill: "none", stroke: INK, strokeWidth: 1.5 });
        return { at: middleOf(index), ...heat.read(index), highlight: [outline] };
      },
    },
  };
}
