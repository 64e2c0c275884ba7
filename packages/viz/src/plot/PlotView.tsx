import { useMemo, type ReactNode } from "react";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { useToggles } from "../react/hooks.ts";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import type { PlotData } from "./data.ts";
import { plotFigure } from "./figure.ts";
import { plotKind } from "./kind.ts";

function PlotView({ data, width }: KindProps<PlotData>): ReactNode {
  const toggles = useToggles();
  const { hidden } = toggles;
  const figure = useMemo(() => plotFigure(data, width, { hidden }), [data, width, hidden]);
  const text = useMemo(() => plotKind.text(data), [data]);
  const name = `Plot of ${data.yLabel} against ${data.xLabel}`;
  return (
    <Frame
      title={data.title}
      name={name}
      lead={<Legend items={figure.legend} toggles={toggles} />}
      figure={() => figure}
      sheet={() => plotKind.sheet(data)}
      text={text}
    >
      <Picture figure={figure} name={name} />
    </Frame>
  );
}

export default viewOf(plotKind, PlotView);
