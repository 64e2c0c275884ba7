import { type Rasterize, withPictures } from "@halfstep/export/pictures";
import type { Notebook } from "@halfstep/kernel/notebook";
import { toBase64, toPng } from "@halfstep/viz/still";

const rasterize: Rasterize = async ({ svg, width, height }) => {
  try {
    const png = await toPng(svg, { width, height });
    return toBase64(new Uint8Array(await png.arrayBuffer()));
  } catch (error) {
    console.warn(error);
    return undefined;
  }
};

export const drawPictures = <Book extends Notebook>(notebook: Book): Promise<Book> =>
  withPictures(notebook, rasterize);
