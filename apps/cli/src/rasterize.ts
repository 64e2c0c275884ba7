import type { Rasterize } from "@halfstep/export/pictures";

/** Draws PNGs with the system's fonts. The optional package that does it loads with the first. */
export function createRasterizer(warn: (text: string) => void): Rasterize {
  let hasWarned = false;
  return async ({ svg, width, scale }) => {
    try {
      const { default: sharp } = await import("sharp");
      // A plot of 400,000 points is more XML than it takes by default.
      const picture = sharp(Buffer.from(svg), { unlimited: true });
      const png = await picture
        .resize(Math.ceil(width * scale))
        .png()
        .toBuffer();
      return png.toString("base64");
    } catch (error) {
      if (!hasWarned) warn(warningOf(error as NodeJS.ErrnoException));
      hasWarned = true;
      return undefined;
    }
  };
}

function warningOf({ code, message }: NodeJS.ErrnoException): string {
  const cause =
    code === "ERR_MODULE_NOT_FOUND"
      ? 'Run "npm install sharp" where Halfstep is installed.'
      : message.split("\n")[0];
  return `A figure has no PNG, so JupyterLab shows it only in a trusted notebook. ${cause}\n`;
}
