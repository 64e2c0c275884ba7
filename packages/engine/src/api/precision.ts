export { compare, type CompareOptions } from "../precision/compare.ts";
export { diagnose } from "../precision/diagnose.ts";
export type {
  Comparison,
  ElementSample,
  ErrorSize,
  Finding,
  FindingKind,
  Operand,
  OpError,
  OpErrorSize,
  Phase,
  SourcePlace,
  StepError,
} from "../precision/types.ts";
