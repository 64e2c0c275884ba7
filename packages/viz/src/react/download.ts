import type { Theme } from "../figure/colors.ts";

export function download(blob: Blob, name: string, extension: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  const stem = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["figure"];
  link.download = `${stem.join("-").slice(0, 60)}.${extension}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** At twice the size, to stay sharp on a slide. */
export async function toPng(svg: string): Promise<Blob> {
  const image = new Image();
  image.src = `data:image/svg+xml,${encodeURIComponent(svg)}`;
  await image.decode();
  const canvas = new OffscreenCanvas(image.width * 2, image.height * 2);
  canvas.getContext("2d")?.drawImage(image, 0, 0, canvas.width, canvas.height);
  return canvas.convertToBlob();
}

/** The theme in force, told by how light the view's ink is. */
export function themeOf(view: Element): Theme {
  const red = Number(/\d+/.exec(getComputedStyle(view).color)?.[0]);
  return red > 127 ? "dark" : "light";
}
