/** A CSS colour for both themes. A file gets one of the two, from `resolveColors`. */
const themed = (light: string, dark: string): string => `light-dark(${light},${dark})`;

export type Theme = "light" | "dark";

export function resolveColors(css: string, theme: Theme): string {
  return css.replace(/light-dark\((#\w+),(#\w+)\)/g, theme === "light" ? "$1" : "$2");
}

export const PAPER = themed("#ffffff", "#16181d");
export const INK = themed("#1f2430", "#e6e8ee");
export const MUTED = themed("#5a6272", "#a3abba");
export const RULE = themed("#b9bfca", "#565d6b");
export const GRID = themed("#e9ebf0", "#2a2e37");
export const WASH = themed("#f4f5f8", "#20232a");
export const ALARM = themed("#c0212f", "#ff8a8f");

// After Okabe and Ito, adjusted to stand out from both backgrounds.
const DTYPE_COLORS = new Map([
  ["float64", themed("#2b2f38", "#e9ebf0")],
  ["float32", themed("#0b6fc2", "#4fa8f5")],
  ["float16", themed("#d18400", "#f5b031")],
  ["bfloat16", themed("#00946e", "#26b58c")],
  ["float8_e4m3fn", themed("#c970ab", "#e9a3d2")],
  ["float8_e5m2", themed("#b03a00", "#e2622b")],
  ["float6_e2m3fn", themed("#3d2399", "#7c6cf0")],
  ["float6_e3m2fn", themed("#4d4a00", "#f0ee8a")],
  ["float4_e2m1fn", themed("#82204f", "#c4507e")],
]);
const CUSTOM_FLOAT = themed("#2b9fc9", "#8fe3f0");
const NOT_A_FLOAT = themed("#858c9a", "#7d8594");

export function dtypeColor(dtype: string): string {
  return DTYPE_COLORS.get(dtype) ?? (dtype.startsWith("float") ? CUSTOM_FLOAT : NOT_A_FLOAT);
}

/** The float dtype that a label names first, as "bfloat16 + Kahan" does. */
export function dtypeIn(label: string): string | undefined {
  return /\b(?:bfloat16|float(?:16|32|64)|float\d*_e\d+m\d+\w*)\b/.exec(label)?.[0];
}

// For what is not a dtype. They keep clear of the three commonest dtypes' hues.
const CATEGORIES = [
  themed("#6c45c9", "#ab93f5"),
  themed("#d6336c", "#f783ac"),
  themed("#3c4452", "#d5d9e2"),
  themed("#0f8fa8", "#53d0e6"),
  themed("#8f5a2a", "#cf9a68"),
  themed("#6f9413", "#b4d84f"),
  themed("#b848c4", "#e09bea"),
  themed("#858c9a", "#858c9a"),
];

export function categoryColor(index: number): string {
  return CATEGORIES[index % CATEGORIES.length];
}
