/** Browsers refuse a canvas with a longer side, and phones one with more pixels. */
const LONGEST_SIDE = 16_384;
const MOST_PIXELS = 16_000_000;

/** Twice the size, to stay sharp on a slide, unless that is more than a canvas holds. */
export function pngScale(width: number, height: number): number {
  const byArea = Math.sqrt(MOST_PIXELS / (width * height));
  return Math.min(2, LONGEST_SIDE / Math.max(width, height), byArea);
}

/** For a browser. `size` is for a picture that may not give its own. */
export async function toPng(svg: string, size?: { width: number; height: number }): Promise<Blob> {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const { width, height } = size ?? image;
  const scale = pngScale(width, height);
  const canvas = new OffscreenCanvas(width * scale, height * scale);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}
