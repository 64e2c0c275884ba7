import { useState, type ReactNode } from "react";
import { whole } from "../figure/format.ts";
import { Slider, Tabs } from "../react/controls.tsx";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { Legend } from "../react/Legend.tsx";
import { Picture } from "../react/Picture.tsx";
import { MAX_SHIFT, type RangesData } from "./data.ts";
import { rangesFigure } from "./figure.ts";
import { rangesKind } from "./kind.ts";

function RangesView({ data, width }: KindProps<RangesData>): ReactNode {
  const [dtype, setDtype] = useState("");
  const [slid, setSlid] = useState<{ of: RangesData; shift: number }>();
  const shift = slid?.of === data ? slid.shift : Math.log2(data.lossScale);
  const dtypeIndex = Math.max(0, data.dtypes.indexOf(dtype));
  const figure = rangesFigure(data, width, { dtypeIndex, shift });
  const current = { ...data, lossScale: 2 ** shift };
  const controls = (
    <div className="hsv-controls">
      <Tabs
        name="Format"
        value={data.dtypes[dtypeIndex]}
        options={data.dtypes}
        onChange={setDtype}
      />
      {data.rows.some(({ quantity }) => quantity === "gradients") && (
        <Slider
          name="Loss scale"
          value={shift}
          max={MAX_SHIFT}
          text={shift > 16 ? `2^${shift}` : whole(2 ** shift)}
          onChange={(next) => setSlid({ of: data, shift: next })}
        />
      )}
    </div>
  );
  return (
    <Frame
      title={data.title}
      name="Magnitudes over each format's range"
      lead={controls}
      figure={() => figure}
      sheet={() => rangesKind.sheet(current)}
      text={rangesKind.text(current)}
    >
      <Picture figure={figure} name="Magnitudes by layer" />
      <Legend items={figure.legend} />
    </Frame>
  );
}

export default viewOf(rangesKind, RangesView);
