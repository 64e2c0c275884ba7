import { formatOf, unitInLastPlace } from "@halfstep/engine/formats";
import type { Domain } from "../figure/axes.ts";
import type { Point } from "../figure/svg.ts";
import type { Viewport } from "./data.ts";
import { stepIn, type Lane } from "./lanes.ts";

export const middleOf = ({ xDomain: x, yDomain: y }: Viewport): Point => [
  (x[0] + x[1]) / 2,
  (y[0] + y[1]) / 2,
];

const isDrawable = ({ xDomain, yDomain }: Viewport): boolean =>
  [xDomain, yDomain].every(
    ([low, high]) => high - low > Math.max(1e-15 * Math.abs(low), 1e-290) && high - low < 1e12,
  );

/** Keeps the old viewport where float64 could not draw the new one. */
const checked = (next: Viewport, old: Viewport): Viewport => (isDrawable(next) ? next : old);

/** Magnifies, holding `about` still. */
export function zoom(viewport: Viewport, by: number, about: Point): Viewport {
  const scale = ([low, high]: Domain, at: number): Domain => [
    at + (low - at) / by,
    at + (high - at) / by,
  ];
  const xDomain = scale(viewport.xDomain, about[0]);
  const yDomain = scale(viewport.yDomain, about[1]);
  return checked({ xDomain, yDomain }, viewport);
}

export function pan(viewport: Viewport, [dx, dy]: Point): Viewport {
  const { xDomain: x, yDomain: y } = viewport;
  return checked({ xDomain: [x[0] + dx, x[1] + dx], yDomain: [y[0] + dy, y[1] + dy] }, viewport);
}

/** Pans by shares of the viewport's width and height. */
export function slide(viewport: Viewport, [across, up]: Point): Viewport {
  const { xDomain: x, yDomain: y } = viewport;
  return pan(viewport, [across * (x[1] - x[0]), up * (y[1] - y[0])]);
}

export function headOf(lane: Lane, step: number): Point {
  const at = stepIn(lane, step);
  return [lane.position.x[at], lane.position.y[at]];
}

/** The lane whose grid matters most: of the coarsest dtype, and stalled if any is. */
export function coarsest(lanes: Lane[], step: number): Lane | undefined {
  const rank = (lane: Lane): number =>
    formatOf(lane.dtype).mantissaBits - (lane.ending?.kind === "stall" ? 100 : 0);
  const finite = lanes.filter((lane) => headOf(lane, step).every(Number.isFinite));
  return finite.toSorted((a, b) => rank(a) - rank(b)).at(0);
}

/** A dozen or two of the dtype's values each way around a point. */
function closeUp(dtype: string, point: Point): Viewport {
  const format = formatOf(dtype);
  const [xDomain, yDomain] = point.map((at, side): Domain => {
    const gap = unitInLastPlace(format, at);
    // The values crowd together towards zero, where a coarse format's view would otherwise reach.
    const isCrowded = gap > 2 * unitInLastPlace(format, 0);
    const reach = Math.min(
      (side === 0 ? 8.5 : 6.5) * gap,
      isCrowded ? 0.6 * Math.abs(at) : Infinity,
    );
    return [at - reach, at + reach];
  });
  return { xDomain, yDomain };
}

/**
 * Shows a dtype's values around the head of one of its runs. If that is too far out or too near
 * zero to be drawn, as after an overflow, it shows them at the run's last place that can be.
 */
export function gridViewport(lanes: Lane[], dtype: string, step: number): Viewport {
  const own = lanes.filter((lane) => lane.dtype === dtype);
  const lane = coarsest(own, step) ?? own[0];
  for (let at = stepIn(lane, step); at >= 0; at--) {
    const viewport = closeUp(dtype, headOf(lane, at));
    if (isDrawable(viewport)) return viewport;
  }
  return closeUp(dtype, [1.5, 1.5]);
}
