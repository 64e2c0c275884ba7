import { needsPng } from "@halfstep/export/shared";
import type { Notebook } from "@halfstep/kernel/notebook";

const hasFigures = ({ cells }: Notebook): boolean =>
  cells.some(
    (cell) =>
      cell.cell_type === "code" &&
      cell.outputs.some((output) => "data" in output && needsPng(output.data)),
  );

/** The notebook as it goes into an .ipynb file: each view has an SVG and a PNG of how it stands. */
export async function withPictures<Book extends Notebook>(notebook: Book): Promise<Book> {
  if (!hasFigures(notebook)) return notebook;
  // The work must be saved even if the code that draws cannot be loaded.
  const drawing = await import("./rasterize.ts").catch(console.warn);
  return drawing ? drawing.drawPictures(notebook) : notebook;
}
