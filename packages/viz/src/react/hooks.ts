import { useCallback, useState, type RefCallback } from "react";

/** The width of an element, for figures that are laid out rather than scaled. */
export function useWidth(): [width: number, ref: RefCallback<HTMLElement>] {
  const [width, setWidth] = useState(640);
  const ref = useCallback((element: HTMLElement | null) => {
    if (element === null) return undefined;
    const measure = (): void => {
      if (element.clientWidth > 0) setWidth(Math.max(240, element.clientWidth));
    };
    measure();
    // A new width changes the height, which an observer may not do in its own frame.
    const observer = new ResizeObserver(() => requestAnimationFrame(measure));
    observer.observe(element);
    return () => observer.disconnect();
  }, []);
  return [width, ref];
}

export interface Toggles {
  hidden: ReadonlySet<string>;
  toggle: (key: string) => void;
}

/** Which items of a legend the reader has switched off. */
export function useToggles(): Toggles {
  const [hidden, setHidden] = useState<ReadonlySet<string>>(new Set());
  const toggle = (key: string): void => {
    const next = new Set(hidden);
    if (!next.delete(key)) next.add(key);
    setHidden(next);
  };
  return { hidden, toggle };
}
