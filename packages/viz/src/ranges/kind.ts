import type { Kind } from "../data/kind.ts";
import { alignColumns, whole } from "../figure/format.ts";
import { rangesSchema, sharesOf, type RangesData, type StoredRanges } from "./data.ts";
import { rangesFigure, verdict } from "./figure.ts";

export const rangesKind: Kind<StoredRanges, RangesData> = {
  name: "ranges",
  schema: rangesSchema,
  figure: (data, width) =>
    rangesFigure(data, width, { dtypeIndex: 0, shift: Math.log2(data.lossScale) }),
  text({ rows, dtypes, lossScale }) {
    const body = rows.map((row) => [
      `${row.layer} ${row.quantity}`,
      ...dtypes.map((_, at) => verdict(sharesOf(row, at, Math.log2(lossScale)), row)),
    ]);
    const table = alignColumns([["", ...dtypes], ...body], () => false);
    return `What each format does to the non-zero elements, at a loss scale of ${whole(lossScale)}\n${table}`;
  },
  sheet: ({ rows, dtypes, lossScale }) => [
    [
      "layer",
      "quantity",
      "elements",
      "zero",
      "dtype",
      "loss scale",
      "underflow",
      "overflow",
      "lost",
    ],
    ...rows.flatMap((row) =>
      dtypes.map((dtype, at) => {
        const { underflow, overflow, lost = "" } = sharesOf(row, at, Math.log2(lossScale));
        return [
          row.layer,
          row.quantity,
          row.size,
          row.zero,
          dtype,
          lossScale,
          underflow,
          overflow,
          lost,
        ];
      }),
    ),
  ],
};
