import type { MimeBundle } from "@halfstep/kernel";

export const IMAGE_TYPES = ["image/svg+xml", "image/png", "image/jpeg", "image/gif", "image/webp"];
const LONE_SURROGATE = /\p{Surrogate}/gu;

/** A bundle's picture as a `data:` URL. As a picture, even SVG runs no script and fetches nothing. */
export function imageAddress(bundle: MimeBundle): string | undefined {
  const type = IMAGE_TYPES.find((candidate) => typeof bundle[candidate] === "string");
  if (type === undefined) return undefined;
  const data = bundle[type] as string;
  // Jupyter stores an attached SVG in base64, and an SVG output as text.
  if (!data.includes("<")) return `data:${type};base64,${data.replace(/\s/g, "")}`;
  const svg = /<svg[^<>]*xmlns=/.test(data)
    ? data
    : data.replace("<svg", '<svg xmlns="http://www.w3.org/2000/svg"');
  return `data:${type},${encodeURIComponent(svg.replace(LONE_SURROGATE, ""))}`;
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
