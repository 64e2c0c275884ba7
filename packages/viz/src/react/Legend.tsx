import type { ReactNode } from "react";
import { SVG_DEFAULTS } from "../figure/figure.ts";
import { swatch, SWATCH_WIDTH, type LegendItem } from "../figure/marks.ts";
import { toElements } from "./shapes.tsx";

export function Swatch({ item }: { item: LegendItem }): ReactNode {
  const viewBox = `0 -6 ${SWATCH_WIDTH} 12`;
  return (
    <svg width={SWATCH_WIDTH} height={12} viewBox={viewBox} {...SVG_DEFAULTS} aria-hidden>
      {toElements(swatch(item))}
    </svg>
  );
}

interface LegendProps {
  items: LegendItem[];
  /** The keys of the items that are switched off. */
  hidden?: string[];
  /** With it, the items that have a key can be switched. */
  onChange?: (change: { hidden: string[] }) => void;
}

export function Legend({ items, hidden = [], onChange }: LegendProps): ReactNode {
  if (items.length === 0) return null;
  const toggled = (key: string): string[] =>
    hidden.includes(key) ? hidden.filter((each) => each !== key) : [...hidden, key];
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
            {onChange && key !== undefined ? (
              <button
                type="button"
                aria-pressed={!hidden.includes(key)}
                onClick={() => onChange({ hidden: toggled(key) })}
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
