// The pictures of outputs, for .ipynb files. JupyterLab shows no SVG until the reader trusts the
// notebook, but it does show PNG. `parseNotebook` drops a view's PNG again, to keep storage small.
import type { MimeBundle, Output } from "@halfstep/kernel";
import type { Cell, Notebook } from "@halfstep/kernel/notebook";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { pngScale, stillBundle } from "@halfstep/viz/still";
import { needsPng, standaloneSvg } from "./shared/images.ts";

type Rich = { data: MimeBundle; metadata: Record<string, unknown> };

/** A drawing with only a `viewBox` fills the page's width on screen. */
const UNSIZED_WIDTH = 640;

/** An output's picture, and how many times larger than that its PNG is to be. */
export interface Picture {
  svg: string;
  width: number;
  height: number;
  scale: number;
}

/** Gives a PNG in base64, or `undefined` if it cannot. */
export type Rasterize = (picture: Picture) => Promise<string | undefined>;

/** In pixels, from its attributes or else its `viewBox`. A browser's default is 300 × 150. */
function sizeOf(svg: string): [width: number, height: number] {
  const root = /<svg\b[^<>]*/.exec(svg)?.[0] ?? "";
  const attribute = (name: string): string =>
    new RegExp(`\\s${name}=["']([^"']*)`).exec(root)?.[1].trim() ?? "";
  const [width, height] = ["width", "height"].map((name) =>
    Number(attribute(name).replace("px", "")),
  );
  if (width > 0 && height > 0) return [width, height];
  const [, , across, down] = attribute("viewBox")
    .split(/[\s,]+/)
    .map(Number);
  if (!(across > 0 && down > 0)) return [300, 150];
  const wanted = width || (height * across) / down || UNSIZED_WIDTH;
  return [wanted, (wanted * down) / across];
}

export function pictureIn(data: MimeBundle): Picture | undefined {
  const svg = data["image/svg+xml"];
  if (!needsPng(data) || typeof svg !== "string") return undefined;
  const [width, height] = sizeOf(svg).map(Math.ceil);
  return { svg: standaloneSvg(svg), width, height, scale: pngScale(width, height) };
}

export function withPng<Content extends Rich>(
  output: Content,
  { width, height }: Picture,
  png: string | undefined,
): Content {
  if (png === undefined) return output;
  const metadata = { ...output.metadata, "image/png": { width, height } };
  return { ...output, data: { ...output.data, "image/png": png }, metadata };
}

// A file that is saved at each key press draws only the views that have changed.
const drawn = new WeakMap<Output, Output>();

async function drawOutput(output: Output, rasterize: Rasterize): Promise<Output> {
  if (!("data" in output && needsPng(output.data))) return output;
  if (!drawn.has(output)) {
    // A view's saved SVG may be anyone's, so it is drawn afresh.
    const { "image/svg+xml": _saved, ...data } = output.data;
    const still =
      VIEW_MIME_TYPE in data ? { ...output, data: stillBundle({ ...output, data }) } : output;
    const picture = pictureIn(still.data);
    drawn.set(output, picture ? withPng(still, picture, await rasterize(picture)) : output);
  }
  return drawn.get(output)!;
}

async function drawCell(cell: Cell, rasterize: Rasterize): Promise<Cell> {
  if (cell.cell_type !== "code") return cell;
  const outputs: Output[] = [];
  // One at a time, since each takes megabytes while it is drawn.
  for (const output of cell.outputs) outputs.push(await drawOutput(output, rasterize));
  return { ...cell, outputs };
}

/** The notebook with each view's SVG, PNG and text as its reader left the view. */
export async function withPictures<Book extends Notebook>(
  notebook: Book,
  rasterize: Rasterize,
): Promise<Book> {
  const cells: Cell[] = [];
  for (const cell of notebook.cells) cells.push(await drawCell(cell, rasterize));
  return { ...notebook, cells };
}
