import { formatOf, roundTo } from "@halfstep/engine/formats";
import { exactDecimal } from "../data/floats.ts";
import type { Kind } from "../data/kind.ts";
import { stack } from "../figure/figure.ts";
import { brief } from "../figure/format.ts";
import { bitsPanel, numberLine } from "./figure.ts";
import {
  bitsIn,
  bitsSchema,
  bitsStateSchema,
  describeFields,
  factLines,
  shownBits,
} from "./model.ts";
import type { BitsData, BitsState, StoredBits } from "./model.ts";

/** Room for a bit's digit to be read. */
const LEAST_BIT_WIDTH = 10;

export const bitsKind: Kind<StoredBits, BitsData, BitsState> = {
  name: "bits",
  schema: bitsSchema,
  stateSchema: bitsStateSchema,
  carry: () => ({}),
  draw(given, room, state) {
    const data = shownBits(given, state);
    const width = Math.max(room, LEAST_BIT_WIDTH * formatOf(data.dtype).bits);
    return {
      captions: [`${brief(data.value, 17)} in ${data.dtype}`],
      figure: stack(bitsPanel(data, width), numberLine(data, width)),
    };
  },
  text(given, state) {
    const data = shownBits(given, state);
    const fields = describeFields(data).map(({ name, bits }) => `${name} ${bits}`);
    const others = data.dtypes.filter((dtype) => dtype !== data.dtype);
    return [
      `${brief(data.value, 17)} in ${data.dtype}: ${fields.join(", ")}`,
      ...factLines(data).map(([name, text]) => `${name}: ${text}`),
      ...others.map((dtype) => `In ${dtype}: ${brief(roundTo(formatOf(dtype), data.value), 9)}`),
    ].join("\n");
  },
  sheet(given, state) {
    const data = shownBits(given, state);
    const { value } = data;
    const rows = data.dtypes.map((dtype) => {
      const stored = roundTo(formatOf(dtype), value);
      const error = Object.is(stored, value) ? 0 : stored - value;
      return [dtype, exactDecimal(stored), error, bitsIn(data, dtype)];
    });
    return [["dtype", "stored", "error", "bits"], ...rows];
  },
};
