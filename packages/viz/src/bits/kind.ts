import { formatOf, roundTo } from "@halfstep/engine/formats";
import { bitsText, exactDecimal } from "../data/floats.ts";
import type { Kind } from "../data/kind.ts";
import { stack } from "../figure/figure.ts";
import { brief } from "../figure/format.ts";
import { bitsPanel, numberLine } from "./figure.ts";
import { bitsSchema, describeFields, factLines, type BitsData, type StoredBits } from "./model.ts";

export const bitsKind: Kind<StoredBits, BitsData> = {
  name: "bits",
  schema: bitsSchema,
  figure: (data, width) => stack(bitsPanel(data, width), numberLine(data, width)),
  text(data) {
    const fields = describeFields(data).map(({ name, bits }) => `${name} ${bits}`);
    const others = data.dtypes.filter((dtype) => dtype !== data.dtype);
    return [
      `${brief(data.value, 17)} in ${data.dtype}: ${fields.join(", ")}`,
      ...factLines(data).map(([name, text]) => `${name}: ${text}`),
      ...others.map((dtype) => `In ${dtype}: ${brief(roundTo(formatOf(dtype), data.value), 9)}`),
    ].join("\n");
  },
  sheet: ({ dtypes, value }) => [
    ["dtype", "stored", "error", "bits"],
    ...dtypes.map((dtype) => {
      const format = formatOf(dtype);
      const stored = roundTo(format, value);
      const bits = bitsText(format, value);
      return [dtype, exactDecimal(stored), stored - value, bits];
    }),
  ],
};
