import { useMemo, useState, type ReactNode } from "react";
import { Checkbox } from "../react/controls.tsx";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import type { GraphData } from "./data.ts";
import { essentials } from "./essentials.ts";
import { graphFigure } from "./figure.ts";
import { graphKind } from "./kind.ts";
import { countVisible, MOST_VISIBLE, scopeTree, unfold, type Item } from "./scopes.ts";

function GraphView({ data, width }: KindProps<GraphData>): ReactNode {
  const [whole, setWhole] = useState(false);
  const nodes = useMemo(() => (whole ? data.nodes : essentials(data.nodes)), [data, whole]);
  const roots = useMemo(() => scopeTree(nodes), [nodes]);
  const [choice, setChoice] = useState<{ of: Item[]; open: Set<string>; full?: boolean }>();
  const own = choice?.of === roots ? choice : undefined;
  const open = useMemo(() => own?.open ?? unfold(roots), [own?.open, roots]);
  const figure = useMemo(() => graphFigure(nodes, roots, open, width), [nodes, roots, open, width]);

  function toggle(item: Item): void {
    if (item.children.length === 0) return;
    const next = new Set(open);
    if (!next.delete(item.id)) next.add(item.id);
    const full = countVisible(roots, next) > MOST_VISIBLE;
    setChoice({ of: roots, open: full ? open : next, full });
  }

  return (
    <Frame
      title={data.title}
      name="Graph"
      lead={<Legend items={figure.legend} />}
      figure={() => figure}
      sheet={() => graphKind.sheet(data)}
      text={graphKind.text(data)}
    >
      <div className="hsv-controls">
        {roots.some((item) => item.children.length > 0) && (
          <div className="hsv-buttons">
            <button type="button" onClick={() => setChoice({ of: roots, open: new Set() })}>
              Fold all
            </button>
            <button
              type="button"
              onClick={() => setChoice({ of: roots, open: unfold(roots, MOST_VISIBLE) })}
            >
              Unfold all
            </button>
          </div>
        )}
        <Checkbox name="Constants, reads and initializers" checked={whole} onChange={setWhole} />
      </div>
      {own?.full && (
        <p className="hsv-note hsv-alarm">Too much is unfolded. Fold another scope first.</p>
      )}
      <div className="hsv-wide">
        <Picture
          figure={figure}
          name="The graph's ops"
          onPick={([, row]) => toggle(figure.items[row])}
        />
      </div>
    </Frame>
  );
}

export default viewOf(graphKind, GraphView);
