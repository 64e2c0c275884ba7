import type { Kind, Sheet } from "../data/kind.ts";
import { stack, type Figure } from "../figure/figure.ts";
import { brief } from "../figure/format.ts";
import { findingName, opName, PHASES, precisionSchema, worstOps } from "./data.ts";
import type { PrecisionData, StoredPrecision } from "./data.ts";
import {
  errorText,
  FEW_OPS,
  findingsFigure,
  NOTHING_FOUND,
  opsFigure,
  phasesOf,
  shownOps,
  stepsFigure,
} from "./figure.ts";

export function withFindings({ findings }: PrecisionData, charts: Figure[], width: number): Figure {
  const cards = findings || charts.length === 0 ? [findingsFigure(findings ?? [], width)] : [];
  return [...cards, ...charts].reduce(stack);
}

function findingLines({ findings }: PrecisionData): string[] {
  if (findings?.length === 0) return [NOTHING_FOUND];
  return (findings ?? []).flatMap((finding) => [
    `${findingName(finding)} (${finding.dtype}${finding.line ? `, line ${finding.line}` : ""})`,
    `  ${finding.message}`,
    `  Fix: ${finding.fix}`,
  ]);
}

function runLines({ runs, ops }: PrecisionData): string[] {
  return runs.map(({ dtype, maxAbsError, maxRelError }, run) => {
    const [worst] = worstOps(
      ops.map(({ errors }) => ({ errors: [errors[run]] })),
      1,
    ).map((at) => ops[at]);
    const own = worst?.errors[run]?.own;
    const result = `${dtype}: the result is off by up to ${brief(maxAbsError, 2)} (${errorText(maxRelError)} relative)`;
    if (own === undefined || own === 0) return result;
    return `${result}; most is born in ${opName(worst)}${worst.line ? `, line ${worst.line}` : ""} (${errorText(own)})`;
  });
}

function sheetOf({ runs, ops, findings = [] }: PrecisionData): Sheet {
  if (runs.length === 0) {
    const rows = findings.map((f) => [f.kind, f.op, f.dtype, f.line ?? "", f.message, f.fix]);
    return [["kind", "op", "dtype", "line", "message", "fix"], ...rows];
  }
  return [
    [
      "dtype",
      "phase",
      "op",
      "line",
      "step",
      "own error",
      "inherited error",
      "total error",
      "own ulps",
    ],
    ...runs.flatMap((run, at): Sheet => [
      ...ops.flatMap(({ errors: { [at]: errors }, ...op }) => {
        const name = [run.dtype, op.phase, opName({ ...op, errors: [] }), op.line ?? "", ""];
        return errors ? [[...name, errors.own, errors.inherited, errors.total, errors.ulps]] : [];
      }),
      ...PHASES.flatMap((phase) =>
        Array.from(run[phase], (error, index) => [
          run.dtype,
          phase,
          "",
          "",
          run.steps[index],
          "",
          "",
          error,
          "",
        ]).filter((_, index) => run[phase][index] !== -1),
      ),
    ]),
  ];
}

export const precisionKind: Kind<StoredPrecision, PrecisionData> = {
  name: "precision",
  schema: precisionSchema,
  figure(data, width) {
    const byOp = data.runs.length > 0 ? [opsFigure(data, shownOps(data, FEW_OPS), width)] : [];
    const byStep = phasesOf(data)
      .slice(-1)
      .map((phase) => stepsFigure(data, phase, width));
    return withFindings(data, [...byOp, ...byStep], width);
  },
  text: (data) => [...findingLines(data), ...runLines(data)].join("\n"),
  sheet: sheetOf,
};
