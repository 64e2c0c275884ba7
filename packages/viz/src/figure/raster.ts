import { encode } from "fast-png";
import { toBase64 } from "../data/numbers.ts";
import { rect, shape, type Box, type Shape } from "./svg.ts";

export type Rgba = readonly [red: number, green: number, blue: number, alpha: number];

/** A grid of coloured cells as one image: thousands of rectangles would be slow, and large. */
export function raster(
  box: Box,
  [width, height]: readonly [columns: number, rows: number],
  colorAt: (index: number) => Rgba,
): Shape {
  const data = new Uint8ClampedArray(4 * width * height);
  for (let at = 0; at < width * height; at++) data.set(colorAt(at), 4 * at);
  return shape("image", {
    ...rect(box, {}).attributes,
    href: `data:image/png;base64,${toBase64(encode({ width, height, data, channels: 4 }))}`,
    preserveAspectRatio: "none",
    imageRendering: "pixelated",
  });
}
