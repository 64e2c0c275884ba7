import type { Theme } from "../figure/colors.ts";

export function download(blob: Blob, name: string, extension: string): void {
  const link = document.createElement("a");
  link.href = URL.createObjectURL(blob);
  const stem = name.toLowerCase().match(/[\p{L}\p{N}]+/gu) ?? ["figure"];
  link.download = `${stem.join("-").slice(0, 60)}.${extension}`;
  link.click();
  setTimeout(() => URL.revokeObjectURL(link.href), 60_000);
}

/** The theme in force, told by how light the view's ink is. */
export function themeOf(view: Element): Theme {
  const red = Number(/\d+/.exec(getComputedStyle(view).color)?.[0]);
  return red > 127 ? "dark" : "light";
}
