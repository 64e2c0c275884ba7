import { readFileSync } from "node:fs";

const file = new URL("version-1.ipynb", import.meta.url);

/** By cell id, an output of each view as version 0.1.0 saved it. */
export const RELEASED: Record<string, Record<string, any>> = Object.fromEntries(
  JSON.parse(readFileSync(file, "utf8")).cells.map(({ id, outputs }: any) => [id, outputs[0].data]),
);
