// The pictures of views, for .ipynb files. JupyterLab shows no SVG until the reader trusts the
// notebook, but it does show PNG. `parseNotebook` drops each PNG again, to keep storage small.
import type { MimeBundle, Output } from "@halfstep/kernel";
import type { Cell, Notebook } from "@halfstep/kernel/notebook";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { pngScale, stillBundle } from "@halfstep/viz/still";

type Rich = { data: MimeBundle; metadata: Record<string, unknown> };

/** A view's picture, and how many times larger than that its PNG is to be. */
export interface Picture {
  svg: string;
  width: number;
  height: number;
  scale: number;
}

/** Gives a PNG in base64, or `undefined` if it cannot. */
export type Rasterize = (picture: Picture) => Promise<string | undefined>;

export function pictureIn(data: MimeBundle): Picture | undefined {
  const svg = data["image/svg+xml"];
  if (!(VIEW_MIME_TYPE in data) || typeof svg !== "string") return undefined;
  const size = /^<svg [^>]*?width="(\d+)" height="(\d+)"/.exec(svg);
  if (size === null) return undefined;
  const [width, height] = size.slice(1).map(Number);
  return { svg, width, height, scale: pngScale(width, height) };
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
  if (!("data" in output && VIEW_MIME_TYPE in output.data)) return output;
  if (!drawn.has(output)) {
    // The saved SVG may be anyone's, so only one drawn here goes to the rasteriser.
    const { "image/svg+xml": _saved, ...data } = output.data;
    const still = { ...output, data: stillBundle({ ...output, data }) };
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
