import type { MimeBundle, Output } from "../outputs.ts";

export type Metadata = Record<string, unknown>;

interface CellBase {
  /** Unique in its notebook. */
  id: string;
  /** With "\n" line ends. */
  source: string;
  metadata: Metadata;
}

export interface CodeCell extends CellBase {
  cell_type: "code";
  execution_count: number | null;
  outputs: readonly Output[];
}

export interface TextCell extends CellBase {
  cell_type: "markdown" | "raw";
  /** By file name, for `![](attachment:name)`. */
  attachments?: Record<string, MimeBundle>;
}

export type Cell = CodeCell | TextCell;

/** nbformat 4.5 with text as plain strings. It is JSON, so it can be stored and cloned. */
export interface Notebook {
  metadata: Metadata;
  cells: readonly Cell[];
}

export function newCellId(): string {
  // `crypto.randomUUID` is missing on plain-HTTP hosts.
  const bytes = crypto.getRandomValues(new Uint8Array(6));
  return Array.from(bytes, (byte) => byte.toString(16).padStart(2, "0")).join("");
}

export function createCell(type: Cell["cell_type"], source = ""): Cell {
  const base = { id: newCellId(), source, metadata: {} };
  return type === "code"
    ? { cell_type: type, ...base, execution_count: null, outputs: [] }
    : { cell_type: type, ...base };
}

export const KERNELSPEC = { name: "halfstep", display_name: "Halfstep", language: "typescript" };
export const LANGUAGE_INFO = {
  name: "typescript",
  file_extension: ".ts",
  mimetype: "text/typescript",
};

export function createNotebook(cells: readonly Cell[] = [createCell("code")]): Notebook {
  return {
    metadata: { kernelspec: { ...KERNELSPEC }, language_info: { ...LANGUAGE_INFO } },
    cells,
  };
}

export function isRecord(value: unknown): value is Record<string, unknown> {
  return typeof value === "object" && value !== null && !Array.isArray(value);
}

/** The language of a notebook whose cells we cannot run, such as "python"; else `undefined`. */
export function foreignLanguage({ metadata }: Notebook): string | undefined {
  const field = (section: unknown, key: string): unknown => isRecord(section) && section[key];
  const kernelName = field(metadata.kernelspec, "name");
  const language = [
    field(metadata.kernelspec, "language"),
    field(metadata.language_info, "name"),
    typeof kernelName === "string" && kernelName.startsWith("python") && "python",
  ].find((name): name is string => typeof name === "string" && name !== "");
  return /^(typescript|javascript|ts|js)$/i.test(language ?? "ts") ? undefined : language;
}

/** For a notebook that has run here. With no kernel's name, Jupyter would run it as Python. */
export function withKernelName(notebook: Notebook): Notebook {
  const { cells, metadata } = notebook;
  const { kernelspec, language_info = LANGUAGE_INFO } = metadata;
  const given = isRecord(kernelspec) ? kernelspec : {};
  if (given.name || foreignLanguage(notebook)) return notebook;
  return {
    cells,
    metadata: { ...metadata, kernelspec: { ...given, ...KERNELSPEC }, language_info },
  };
}

/** Whether running one of its cells first runs those above, as in the widget that it came from. */
export function runsInOrder({ metadata: { halfstep } }: Notebook): boolean {
  return isRecord(halfstep) && halfstep.runsInOrder === true;
}

export function withRunsInOrder({ cells, metadata }: Notebook): Notebook {
  const halfstep = { ...(isRecord(metadata.halfstep) && metadata.halfstep), runsInOrder: true };
  return { cells, metadata: { ...metadata, halfstep } };
}

/** The notebook's own title, or its first heading. */
export function titleOf({ metadata, cells }: Notebook): string | undefined {
  if (typeof metadata.title === "string" && metadata.title !== "") return metadata.title;
  const text = cells.find((cell) => cell.cell_type === "markdown")?.source ?? "";
  // A comment in a block of code looks like a heading.
  const prose = text.replace(/^(```|~~~)[^]*?(?:^\1|(?![^]))/gm, "");
  const heading = /^#{1,2} +(.+)/m.exec(prose)?.[1];
  return heading?.replace(/!?\[([^[\]]*)\]\([^()]*\)|[`*]/g, "$1").trim() || undefined;
}

/** Whether it has code that we can run, and no sign that any of it has run. */
export function hasNeverRun(notebook: Notebook): boolean {
  const cells = notebook.cells.filter((cell) => cell.cell_type === "code");
  return (
    foreignLanguage(notebook) === undefined &&
    cells.some(({ source }) => source.trim() !== "") &&
    cells.every(({ outputs, execution_count }) => outputs.length === 0 && execution_count === null)
  );
}
