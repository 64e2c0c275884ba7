import { type DType, dtypeInfo, formatOf } from "../../numeric/dtype.ts";
import { shortestDecimal } from "../../numeric/float-format.ts";
import { formatShape } from "../../numeric/shape.ts";
import type { Operand } from "../types.ts";
import type { Call, Hits } from "./call.ts";

/** Up to six digits, or all that identify a value of `dtype`. Whole numbers are exact. */
export function show(value: number, dtype?: DType): string {
  if (!Number.isFinite(value)) return String(value);
  const format = dtype === undefined ? undefined : dtypeInfo(dtype).format;
  let short = Number.isSafeInteger(value) ? value : Number(value.toPrecision(6));
  if (format?.bits === 32 && !Number.isSafeInteger(value)) short = shortestDecimal(format, value);
  const [plain, scientific] = [String(short), short.toExponential().replace("e+", "e")];
  if (Math.abs(short) < 1e8) return Math.abs(short) >= 1e-3 || short === 0 ? plain : scientific;
  return plain.length <= scientific.length ? plain : scientific;
}

export function percent(share: number): string {
  return `${share < 1 ? Math.min(Math.round(share * 100), 99) : 100}%`;
}

/** "exp", "multiply in the gradient of exp", or "square in the update of "w"". */
export function nameOf({ op, origin }: Call): string {
  if (origin.gradientOf !== undefined) return `${op} in the gradient of ${origin.gradientOf}`;
  if (origin.variable !== undefined) return `${op} in the update of "${origin.variable}"`;
  return origin.phase === "forward" ? op : `${op} in the ${origin.phase} pass`;
}

export function howMany({ result }: Call, { count }: Hits): string {
  const size = result.elements.length;
  return size === 1 ? "" : `, in ${count} of ${size} elements`;
}

/** "exp(12)", or for operands without one value "matmul([2, 3] from -1 to 4, …)". */
export function example({ op }: Call, operands: readonly Operand[]): string {
  const texts = operands.map(({ value, dtype, shape, min, max }) => {
    if (value !== null) return show(value, dtype);
    if (min === null || max === null) return formatShape(shape);
    return `${formatShape(shape)} ${min === max ? `of ${show(min)}` : `from ${show(min)} to ${show(max)}`}`;
  });
  return `${op}(${texts.join(", ")})`;
}

/** The next dtype that has more digits. */
export function finerThan(dtype: DType): DType {
  return dtypeInfo(dtype).bits < 32 ? "float32" : "float64";
}

/** The next dtype that has more range. */
export function roomierThan(dtype: DType): DType {
  return formatOf(dtype).exponentBits < 8 ? "float32" : "float64";
}
