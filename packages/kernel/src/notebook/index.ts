export type * from "../outputs.ts";
export { NotebookError } from "./fields.ts";
export {
  createCell,
  createNotebook,
  foreignLanguage,
  hasNeverRun,
  isRecord,
  KERNELSPEC,
  LANGUAGE_INFO,
  newCellId,
  titleOf,
  withKernelName,
} from "./model.ts";
export type { Cell, CodeCell, Metadata, Notebook, TextCell } from "./model.ts";
export { parseNotebook } from "./parse.ts";
export { serializeNotebook } from "./serialize.ts";
