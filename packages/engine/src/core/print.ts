import { describe } from "../numeric/describe.ts";
import { type DType, dtypeInfo, formatOf, isFloat, realDType } from "../numeric/dtype.ts";
import { shortestDecimal } from "../numeric/float-format.ts";
import type { Complex, HostArray, Scalar, VariantValue } from "../numeric/host-array.ts";
import { denseStrides, type Shape, sizeOf } from "../numeric/shape.ts";

// NumPy's defaults.
const MOST_SHOWN_WHOLE = 1000;
const EDGE_ITEMS = 3;
const LINE_WIDTH = 75;

function needsExponent(element: Scalar): boolean {
  const magnitude = typeof element === "number" ? Math.abs(element) : NaN;
  return (magnitude > 0 && magnitude < 1e-4) || (magnitude >= 1e8 && magnitude < Infinity);
}

function formatFloat(
  dtype: DType,
  value: number,
  withExponent: boolean = needsExponent(value),
): string {
  if (!Number.isFinite(value)) return Number.isNaN(value) ? "nan" : value > 0 ? "inf" : "-inf";
  if (value === 0) return Object.is(value, -0) ? "-0." : "0.";
  const decimal = shortestDecimal(formatOf(dtype), value);
  if (withExponent) return decimal.toExponential().replace(/(?<=e[+-])(?=\d$)/, "0");
  // Padding the short decimal with zeros would show float16's 65504 as 65500.
  if (Number.isInteger(value)) return `${value}.`;
  return Number.isInteger(decimal) ? `${decimal}.` : String(decimal);
}

/** One element as text: a float in the fewest digits that identify it in its dtype. */
export function formatElement(dtype: DType, scalar: Scalar): string {
  switch (dtypeInfo(dtype).kind) {
    case "float":
      return formatFloat(dtype, scalar as number);
    case "complex": {
      const { re, im } = scalar as Complex;
      const [real, imaginary] = [re, im].map((part) => formatFloat(realDType(dtype), part));
      return `${real}${imaginary.startsWith("-") ? "" : "+"}${imaginary}j`;
    }
    case "bool":
      return String(scalar === 1);
    case "string":
      return JSON.stringify(scalar);
    case "variant": {
      const { typeName, value } = scalar as VariantValue;
      return `Variant<type: ${typeName} value: ${describe(value)}>`;
    }
    default:
      return (scalar as number | bigint).toString();
  }
}

/** Pads the texts to one width, with their decimal points in line. */
function align(texts: readonly string[]): (text: string) => string {
  const pointOf = (text: string): number => /^-?\d+(?=[.e])/.exec(text)?.[0].length ?? text.length;
  const left = texts.reduce((most, text) => Math.max(most, pointOf(text)), 0);
  const right = texts.reduce((most, text) => Math.max(most, text.length - pointOf(text)), 0);
  return (text) => (" ".repeat(left - pointOf(text)) + text).padEnd(left + right);
}

function wrap(words: readonly string[], indent: number): string {
  const lines = [words[0]];
  for (const word of words.slice(1)) {
    const fits = indent + lines.at(-1)!.length + 1 + word.length < LINE_WIDTH;
    lines.push(fits ? `${lines.pop()} ${word}` : word);
  }
  return lines.join(`\n${" ".repeat(indent)}`);
}

/** Elements laid out as NumPy prints an array. A large one shows only its corners. */
export function formatElements(dtype: DType, elements: HostArray, shape: Shape): string {
  if (shape.length === 0) return formatElement(dtype, elements[0]).replace(/\.$/, ".0");
  if (elements.length === 0) return "[]";
  const strides = denseStrides(shape);
  const head = Array.from({ length: EDGE_ITEMS }, (_, i) => i);
  // Null stands for the elements that are left out.
  const shown: (number | null)[][] = shape.map((size) =>
    elements.length > MOST_SHOWN_WHOLE && size > 2 * EDGE_ITEMS
      ? [...head, null, ...head.map((i) => size - EDGE_ITEMS + i)]
      : Array.from({ length: size }, (_, i) => i),
  );
  // With many short axes, the corners alone can be millions of elements.
  const shownCount = (): number =>
    sizeOf(shown.map((list) => list.filter((i) => i !== null).length));
  for (let axis = 0; shownCount() > 2 * MOST_SHOWN_WHOLE; axis++) {
    if (shape[axis] > 1) shown[axis] = [0, null];
  }

  const positions = shown.reduce<number[]>(
    (starts, list, axis) =>
      starts.flatMap((start) => list.flatMap((i) => (i === null ? [] : start + i * strides[axis]))),
    [0],
  );
  const withExponents = isFloat(dtype) && positions.some((at) => needsExponent(elements[at]));
  const format = (element: Scalar): string =>
    withExponents ? formatFloat(dtype, element as number, true) : formatElement(dtype, element);
  const texts = new Map(positions.map((at) => [at, format(elements[at])]));
  const pad = dtypeInfo(dtype).storage === "object" ? String : align([...texts.values()]);
  const block = (axis: number, start: number): string => {
    const isLast = axis === shape.length - 1;
    const items = shown[axis].map((i) => {
      if (i === null) return "...";
      return isLast ? pad(texts.get(start + i)!) : block(axis + 1, start + i * strides[axis]);
    });
    const gap = "\n".repeat(shape.length - 1 - axis) + " ".repeat(axis + 1);
    return `[${isLast ? wrap(items, axis + 1) : items.join(gap)}]`;
  };
  return block(0, 0);
}
