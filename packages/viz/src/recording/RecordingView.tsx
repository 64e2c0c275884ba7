import { useMemo, useState, type ReactNode } from "react";
import { Select } from "../react/controls.tsx";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { useToggles } from "../react/hooks.ts";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import type { RecordingData } from "./data.ts";
import { namesOf, projectionFigure, recordingKind, trackFigures, wholeFigure } from "./kind.ts";

function RecordingView({ data, width }: KindProps<RecordingData>): ReactNode {
  const toggles = useToggles();
  const { hidden } = toggles;
  const measures = namesOf(data, "measure");
  const [chosen, setChosen] = useState("");
  const measure = measures.includes(chosen) ? chosen : measures[0];
  const projection = useMemo(() => projectionFigure(data, width, hidden), [data, width, hidden]);
  const panels = useMemo(
    () => trackFigures(data, measure, width, hidden),
    [data, measure, width, hidden],
  );
  return (
    <Frame
      title={data.title}
      name="Variables during training"
      lead={<Legend items={projection.legend} toggles={toggles} />}
      figure={() => wholeFigure(data, measure, width)}
      sheet={() => recordingKind.sheet(data)}
      text={recordingKind.text(data)}
    >
      <Picture figure={projection} name="The runs, projected on a plane" />
      {measures.length > 0 && (
        <div className="hsv-controls">
          <Select
            name="For each variable"
            value={measure}
            options={measures}
            onChange={setChosen}
          />
        </div>
      )}
      <div className="hsv-panels">
        {panels.map(({ name, figure }, at) => (
          <Picture key={at} figure={figure} name={name} />
        ))}
      </div>
    </Frame>
  );
}

export default viewOf(recordingKind, RecordingView);
