import type { MimeBundle } from "@halfstep/kernel";
import { imageAddress } from "./images.ts";

export type StandardForm =
  | { kind: "markup"; syntax: "html" | "markdown"; source: string }
  | { kind: "picture"; src: string; alt: string; width: number | undefined }
  | { kind: "text"; text: string };

/** Markdown would take the `\[` or `\(` around a formula for an escaped bracket. */
const withDollars = (latex: string | undefined): string | undefined =>
  latex?.replace(/\\[\\[\]()]/g, (mark) =>
    /[[\]]/.test(mark) ? "$$" : /[()]/.test(mark) ? "$" : mark,
  );

/** The best of the forms that any notebook program could have written. */
export function standardForm(
  data: MimeBundle,
  metadata: Record<string, unknown>,
): StandardForm | undefined {
  const text = (type: string): string | undefined =>
    typeof data[type] === "string" ? data[type] : undefined;
  const html = text("text/html");
  if (html !== undefined) return { kind: "markup", syntax: "html", source: html };
  const markdown = text("text/markdown") ?? withDollars(text("text/latex"));
  if (markdown !== undefined) return { kind: "markup", syntax: "markdown", source: markdown };
  const src = imageAddress(data);
  const plain = text("text/plain");
  if (src !== undefined) {
    const size = (metadata["image/png"] ?? metadata["image/jpeg"]) as { width?: unknown } | null;
    // An SVG has a size of its own.
    const isSized = typeof size?.width === "number" && text("image/svg+xml") === undefined;
    const width = isSized ? (size.width as number) : undefined;
    return { kind: "picture", src, alt: plain ?? "A picture", width };
  }
  const json = data["application/json"];
  if (json !== undefined) return { kind: "text", text: JSON.stringify(json, null, 2) };
  return plain === undefined ? undefined : { kind: "text", text: plain };
}
