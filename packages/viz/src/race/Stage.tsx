import { useEffect, useMemo, useRef, type KeyboardEvent, type PointerEvent } from "react";
import type { MouseEvent, ReactNode } from "react";
import type { Chart } from "../figure/axes.ts";
import { SVG_DEFAULTS, type Figure } from "../figure/figure.ts";
import { brief, clamp } from "../figure/format.ts";
import type { Point, Shape } from "../figure/svg.ts";
import { useLatest } from "../react/hooks.ts";
import { ARROWS, Picture, pointOf } from "../react/Picture.tsx";
import { toElements } from "../react/shapes.tsx";
import type { Viewport } from "./data.ts";
import { inBox } from "./figure.ts";
import { pan, zoom } from "./viewport.ts";

interface Props {
  figure: Figure;
  /** Drawn on a layer of its own, which moving paths do not repaint. */
  under: Shape[];
  frame: Chart;
  start: Point;
  onViewport: (change: (viewport: Viewport) => Viewport) => void;
  /** Absent where nothing could run the race again. */
  onStart?: (start: Point) => void;
  onStep: (step: number) => void;
}

/** The paths over the contours: drag the start to move it, and the ground to pan. */
export function Stage(props: Props): ReactNode {
  const { figure, under, frame, start, onViewport, onStart } = props;
  const { box, x, y } = frame;
  const backdrop = useMemo(() => toElements(under), [under]);
  const stage = useRef<HTMLDivElement>(null);
  const grip = useRef<{ at: Point; moved: boolean }>(undefined);
  const pixelOf = (event: { clientX: number; clientY: number }): Point =>
    stage.current ? pointOf(event, stage.current) : [0, 0];
  const placeOf = ([left, top]: Point): Point => [
    x.invert(clamp(left, box.x, box.x + box.width)),
    y.invert(clamp(top, box.y, box.y + box.height)),
  ];

  const onWheel = useLatest((event: WheelEvent) => {
    // A plain wheel goes on scrolling the page. A pinch arrives with ctrlKey set.
    if (!event.ctrlKey && !event.metaKey) return;
    event.preventDefault();
    const about = placeOf(pixelOf(event));
    onViewport((viewport) => zoom(viewport, 2 ** clamp(-event.deltaY / 50, -1, 1), about));
  });
  useEffect(() => {
    // React's own wheel listener is passive, and could not stop the page from zooming.
    const listening = new AbortController();
    const options = { passive: false, signal: listening.signal };
    stage.current?.addEventListener("wheel", (event) => onWheel.current(event), options);
    return () => listening.abort();
  }, [onWheel]);

  const ground = {
    onPointerDown(event: PointerEvent): void {
      const at = pixelOf(event);
      const grips = event.pointerType !== "touch" && inBox(at, box);
      grip.current = grips ? { at, moved: false } : undefined;
    },
    onPointerMove(event: PointerEvent): void {
      const held = grip.current;
      const at = pixelOf(event);
      if (!held || event.buttons !== 1) return;
      if (!held.moved && Math.hypot(at[0] - held.at[0], at[1] - held.at[1]) < 4) return;
      event.currentTarget.setPointerCapture(event.pointerId);
      grip.current = { at, moved: true };
      const by: Point = [
        x.invert(held.at[0]) - x.invert(at[0]),
        y.invert(held.at[1]) - y.invert(at[1]),
      ];
      onViewport((viewport) => pan(viewport, by));
    },
    onDoubleClick(event: MouseEvent): void {
      const about = placeOf(pixelOf(event));
      onViewport((viewport) => zoom(viewport, event.shiftKey ? 1 / 4 : 4, about));
    },
  };

  const handle: Point = [x(start[0]), y(start[1])];
  function nudge(event: KeyboardEvent): void {
    const arrow = ARROWS[event.key];
    if (arrow === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    const by = event.shiftKey ? 40 : 8;
    const [left, top] = placeOf([handle[0] + arrow[0] * by, handle[1] + arrow[1] * by]);
    onStart?.([arrow[0] ? left : start[0], arrow[1] ? top : start[1]]);
  }

  return (
    <div className="hsv-stage" ref={stage} {...ground}>
      <svg
        className="hsv-ground"
        width={figure.width}
        height={figure.height}
        viewBox={`0 0 ${figure.width} ${figure.height}`}
        {...SVG_DEFAULTS}
        aria-hidden
      >
        {backdrop}
      </svg>
      <Picture figure={figure} name="Paths over the loss" onPick={([step]) => props.onStep(step)} />
      {onStart &&
        inBox(handle, {
          x: box.x - 1,
          y: box.y - 1,
          width: box.width + 2,
          height: box.height + 2,
        }) && (
          <button
            type="button"
            className="hsv-handle"
            style={{ left: handle[0], top: handle[1] }}
            aria-label={`Start, at ${brief(start[0])}, ${brief(start[1])}. Drag it, or use the arrow keys.`}
            onKeyDown={nudge}
            onPointerDown={(event) => {
              event.stopPropagation();
              grip.current = undefined;
              event.currentTarget.setPointerCapture(event.pointerId);
            }}
            onPointerMove={(event) => {
              if (event.currentTarget.hasPointerCapture(event.pointerId))
                onStart(placeOf(pixelOf(event)));
            }}
          />
        )}
    </div>
  );
}
