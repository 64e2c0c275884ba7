import type { MimeBundle } from "@halfstep/kernel";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";

export const IMAGE_TYPES = ["image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp"];
const LONE_SURROGATE = /\p{Surrogate}/gu;

/** SVG inside HTML needs no namespaces, but a file of its own does. */
export function standaloneSvg(markup: string): string {
  let svg = markup.replace(LONE_SURROGATE, "");
  if (!/<svg[^<>]*xmlns=/.test(svg)) {
    svg = svg.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"');
  }
  if (svg.includes("xlink:") && !svg.includes("xmlns:xlink")) {
    svg = svg.replace("<svg", '<svg xmlns:xlink="http://www.w3.org/1999/xlink"');
  }
  return svg;
}

/** A bundle's picture as a `data:` URL. As a picture, even SVG runs no script and fetches nothing. */
export function imageAddress(bundle: MimeBundle): string | undefined {
  const type = IMAGE_TYPES.find((candidate) => typeof bundle[candidate] === "string");
  if (type === undefined) return undefined;
  const data = bundle[type] as string;
  // Jupyter stores an attached SVG in base64, and an SVG output as text.
  if (!data.includes("<")) return `data:${type};base64,${data.replace(/\s/g, "")}`;
  return `data:${type},${encodeURIComponent(standaloneSvg(data))}`;
}

/** The `data:` URL of the picture that `attachment:name` stands for. */
export function attachmentAddress(
  address: string,
  attachments: Record<string, MimeBundle> = {},
): string | undefined {
  const found = Object.entries(attachments).find(([name]) =>
    [name, encodeURI(name)].some((spelling) => address === `attachment:${spelling}`),
  );
  return found && imageAddress(found[1]);
}

/**
 * Whether a notebook file should give the output a PNG. `display.svg` is known by its plain text,
 * which is its markup. Other programs' pictures are left alone.
 */
export const needsPng = (data: MimeBundle): boolean =>
  VIEW_MIME_TYPE in data ||
  ("image/svg+xml" in data &&
    data["image/svg+xml"] === data["text/plain"] &&
    !("image/png" in data));
