import {
  checkNesting,
  mapValues,
  NotebookError,
  readBundle,
  readCount,
  readList,
  readRecord,
  readText,
} from "./fields.ts";
import { type Cell, isRecord, type Metadata, type Notebook } from "./model.ts";
import { readOutput } from "./read-output.ts";
import { upgradeVersion3 } from "./version3.ts";

function readCell(cell: unknown, id: string, where: string): Cell {
  if (!isRecord(cell)) throw new NotebookError(`${where} must be a JSON object.`);
  for (const [key, value] of Object.entries(cell)) checkNesting(value, `${where}: "${key}"`, 3);
  const type = cell.cell_type;
  if (typeof type !== "string") throw new NotebookError(`${where} has no "cell_type".`);
  const source = readText(cell.source, `${where}: "source"`).replace(/\r\n/g, "\n");
  const metadata = readRecord(cell.metadata, `${where}: "metadata"`);
  if (type === "code") {
    const outputs = readList(cell.outputs, `${where}: "outputs"`).map((output, index) =>
      readOutput(output, `${where}, output ${index + 1}`),
    );
    const count = readCount(cell.execution_count);
    return { cell_type: type, id, source, metadata, execution_count: count, outputs };
  }
  if (type !== "markdown" && type !== "raw") {
    return { cell_type: "raw", id, source, metadata: { ...metadata, halfstep_unknown_cell: cell } };
  }
  if (cell.attachments === undefined) return { cell_type: type, id, source, metadata };
  const attachments = mapValues(
    readRecord(cell.attachments, `${where}: "attachments"`),
    (bundle, name) => readBundle(bundle, `${where}: the attachment "${name}"`),
  );
  return { cell_type: type, id, source, metadata, attachments };
}

/** Keeps each valid id's first use. New ids come from positions, so a file always reads alike. */
function cellIds(cells: unknown[]): string[] {
  const given = cells.map((cell) => (isRecord(cell) ? cell.id : undefined));
  const reserved = new Set(given);
  const used = new Set<string>();
  return given.map((id, index) => {
    if (typeof id === "string" && /^[\w-]{1,64}$/.test(id) && !used.has(id)) {
      used.add(id);
      return id;
    }
    let fresh = `cell-${index + 1}`;
    for (let copy = 2; reserved.has(fresh); copy++) fresh = `cell-${index + 1}-${copy}`;
    return fresh;
  });
}

/** Fills in the names that the schema requires, and that small tools leave out. */
function readMetadata(value: unknown): Metadata {
  const metadata = { ...readRecord(value, `The notebook's "metadata"`) };
  checkNesting(metadata, `The notebook's "metadata"`, 1);
  const { kernelspec, language_info } = metadata;
  if (isRecord(kernelspec)) {
    const { name = "", display_name = name } = kernelspec;
    metadata.kernelspec = { ...kernelspec, name, display_name };
  }
  if (isRecord(language_info)) {
    metadata.language_info = { ...language_info, name: language_info.name ?? "" };
  }
  return metadata;
}

/** By the byte-order mark. Windows PowerShell writes UTF-16 when it redirects to a file. */
function encodingOf([first, second]: Uint8Array): string {
  if (first === 0xff && second === 0xfe) return "utf-16le";
  return first === 0xfe && second === 0xff ? "utf-16be" : "utf-8";
}

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder(encodingOf(bytes), { fatal: true }).decode(bytes);
  } catch {
    throw new NotebookError("The file is not UTF-8 text. Save the notebook as UTF-8.");
  }
}

function parseJson(text: string): unknown {
  const start = text.trimStart();
  if (start === "") throw new NotebookError("The file is empty.");
  if (start.startsWith("<")) {
    throw new NotebookError("The file is a web page, not a notebook. Get the raw .ipynb file.");
  }
  if (/^<{7} /m.test(text)) throw new NotebookError("The file has an unresolved merge conflict.");
  try {
    return JSON.parse(text);
  } catch (error) {
    const cut = start.startsWith("{") && !text.trimEnd().endsWith("}") ? " It looks cut off." : "";
    const reason = (error as Error).message.replace(
      /(?: in JSON)? at position (\d+).*/,
      (_, offset: string) => ` on line ${text.slice(0, Number(offset)).split("\n").length}`,
    );
    throw new NotebookError(`The file is not valid JSON: ${reason}.${cut}`);
  }
}

/** Reads nbformat 3 or 4.x. Throws a `NotebookError` that names the cause. */
export function parseNotebook(contents: string | Uint8Array): Notebook {
  const text = typeof contents === "string" ? contents.replace(/^\uFEFF/, "") : decode(contents);
  const json = parseJson(text);
  if (!isRecord(json) || (json.cells ?? json.worksheets ?? json.nbformat) === undefined) {
    throw new NotebookError(`The file is JSON, but not a notebook: it has no "cells".`);
  }
  checkNesting(json.nbformat, `The notebook's "nbformat"`, 1);
  const version = json.nbformat ?? (json.worksheets === undefined ? 4 : 3);
  if (version !== 3 && version !== 4) {
    throw new NotebookError(
      `The notebook is in nbformat ${JSON.stringify(version)}. Halfstep reads versions 3 and 4.`,
    );
  }
  const { cells, metadata } = version === 3 ? upgradeVersion3(json) : json;
  if (!Array.isArray(cells)) throw new NotebookError(`The notebook has no list of "cells".`);
  const ids = cellIds(cells);
  return {
    metadata: readMetadata(metadata),
    cells: cells.map((cell, index) => readCell(cell, ids[index], `Cell ${index + 1}`)),
  };
}
