import type { ReactNode } from "react";
import { SVG_DEFAULTS } from "../figure/figure.ts";
import { swatch, SWATCH_WIDTH, type LegendItem } from "../figure/marks.ts";
import type { Toggles } from "./hooks.ts";
import { toElements } from "./shapes.tsx";

export function Swatch({ item }: { item: LegendItem }): ReactNode {
  const viewBox = `0 -6 ${SWATCH_WIDTH} 12`;
  return (
    <svg width={SWATCH_WIDTH} height={12} viewBox={viewBox} {...SVG_DEFAULTS} aria-hidden>
      {toElements(swatch(item))}
    </svg>
  );
}

export function Legend({ items, toggles }: { items: LegendItem[]; toggles?: Toggles }): ReactNode {
  if (items.length === 0) return null;
  return (
    <ul className="hsv-legend" aria-label="Legend">
      {items.map((item, at) => {
        const { key } = item;
        const content = (
          <>
            <Swatch item={item} />
            {item.name}
          </>
        );
        return (
          <li key={at}>
            {toggles && key !== undefined ? (
              <button
                type="button"
                aria-pressed={!toggles.hidden.has(key)}
                onClick={() => toggles.toggle(key)}
              >
                {content}
              </button>
            ) : (
              content
            )}
          </li>
        );
      })}
    </ul>
  );
}
