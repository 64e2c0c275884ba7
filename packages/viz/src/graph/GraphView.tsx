import { useMemo, useState, type ReactNode } from "react";
import { Checkbox } from "../react/controls.tsx";
import { Frame } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { viewOf, type KindProps } from "../react/view-definition.ts";
import type { GraphData } from "./data.ts";
import { graphFigure } from "./figure.ts";
import { fitsLayout, graphKind, graphScene, type GraphState } from "./kind.ts";
import { MOST_VISIBLE, unfold, type Item } from "./scopes.ts";

function GraphView({ data, width, state, update }: KindProps<GraphData, GraphState>): ReactNode {
  const { nodes, roots, open } = useMemo(() => graphScene(data, state), [data, state]);
  const figure = useMemo(() => graphFigure(nodes, roots, open, width), [nodes, roots, open, width]);
  // The state in which a scope could not be unfolded. The warning lasts as long as it does.
  const [refusedIn, setRefusedIn] = useState<GraphState>();
  const setOpen = (next: Set<string>): void => update({ open: [...next] });

  function toggle(item: Item): void {
    if (item.children.length === 0) return;
    const next = new Set(open);
    if (!next.delete(item.id)) next.add(item.id);
    if (fitsLayout(roots, next)) setOpen(next);
    else setRefusedIn(state);
  }

  return (
    <Frame name="Graph" lead={<Legend items={figure.legend} />}>
      <div className="hsv-controls">
        {roots.some((item) => item.children.length > 0) && (
          <div className="hsv-buttons">
            <button type="button" onClick={() => setOpen(new Set())}>
              Fold all
            </button>
            <button type="button" onClick={() => setOpen(unfold(roots, MOST_VISIBLE))}>
              Unfold all
            </button>
          </div>
        )}
        <Checkbox
          name="Constants, reads and initializers"
          checked={state.showsAllOps ?? false}
          onChange={(showsAllOps) => update({ showsAllOps, open: undefined })}
        />
      </div>
      {refusedIn === state && (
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
