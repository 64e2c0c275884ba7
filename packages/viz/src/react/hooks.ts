import { useCallback, useEffect, useRef, useState, type RefCallback, type RefObject } from "react";

/** The width of an element, for figures that are laid out rather than scaled. */
export function useWidth(): [width: number, ref: RefCallback<HTMLElement>] {
  const [width, setWidth] = useState(640);
  const observer = useRef<ResizeObserver>(undefined);
  const ref = useCallback((element: HTMLElement | null) => {
    observer.current?.disconnect();
    if (element === null) return;
    const measure = (): void => {
      if (element.clientWidth > 0) setWidth(Math.max(240, element.clientWidth));
    };
    measure();
    // A new width changes the height, which an observer may not do in its own frame.
    observer.current = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.current.observe(element);
  }, []);
  return [width, ref];
}

/** Lets an effect call this render's function without restarting. React 18 has no effect events. */
export function useLatest<Value>(value: Value): RefObject<Value> {
  const latest = useRef(value);
  useEffect(() => {
    latest.current = value;
  });
  return latest;
}
