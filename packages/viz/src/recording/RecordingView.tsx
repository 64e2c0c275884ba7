import { useMemo, type ReactNode } from "react";
import { Select } from "../react/controls.tsx";
import { Frame } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { viewOf, type KindProps } from "../react/view-definition.ts";
import type { RecordingData } from "./data.ts";
import { namesOf, projectionFigure, recordingKind, shownMeasure, trackFigures } from "./kind.ts";
import type { RecordingState } from "./kind.ts";

function RecordingView({
  data,
  width,
  state,
  update,
}: KindProps<RecordingData, RecordingState>): ReactNode {
  const hidden = useMemo(() => new Set(state.hidden), [state.hidden]);
  const measures = namesOf(data, "measure");
  const measure = shownMeasure(data, state);
  const projection = useMemo(() => projectionFigure(data, width, hidden), [data, width, hidden]);
  const panels = useMemo(
    () => trackFigures(data, measure, width, hidden),
    [data, measure, width, hidden],
  );
  return (
    <Frame
      name="Variables during training"
      lead={<Legend items={projection.legend} hidden={state.hidden} onChange={update} />}
    >
      <Picture figure={projection} name="The runs, projected on a plane" />
      {measures.length > 0 && (
        <div className="hsv-controls">
          <Select
            name="For each variable"
            value={measure}
            options={measures}
            onChange={(next) => update({ measure: next })}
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
