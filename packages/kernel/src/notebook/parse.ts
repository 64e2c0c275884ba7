import type { Output } from "../outputs.ts";
import {
  mapValues,
  NotebookError,
  readBundle,
  readCount,
  readList,
  readRecord,
  readText,
} from "./fields.ts";
import { type Cell, isRecord, type Metadata, type Notebook } from "./model.ts";
import { upgradeVersion3 } from "./version3.ts";

/** nbformat 4.5 has no place for an output of a later version, so it is kept inside one it has. */
const UNKNOWN_OUTPUT_MIME = "application/vnd.halfstep.unknown-output.v1+json";

function readOutput(value: unknown, where: string): Output {
  const output = readRecord(value, where);
  const text = (key: string): string => readText(output[key], `${where}: "${key}"`);
  const rich = (): { data: Metadata; metadata: Metadata } => ({
    data: readBundle(output.data, `${where}: "data"`),
    metadata: readRecord(output.metadata, `${where}: "metadata"`),
  });
  switch (output.output_type) {
    case "stream": {
      const name = output.name === "stderr" ? "stderr" : "stdout";
      return { output_type: "stream", name, text: text("text") };
    }
    case "display_data":
      return { output_type: "display_data", ...rich() };
    case "execute_result": {
      const count = readCount(output.execution_count);
      return { output_type: "execute_result", execution_count: count, ...rich() };
    }
    case "error": {
      const traceback = [output.traceback ?? []]
        .flat()
        .map((line) => readText(line, `${where}: "traceback"`));
      return { output_type: "error", ename: text("ename"), evalue: text("evalue"), traceback };
    }
    default: {
      const notice = `An output of the unknown type ${JSON.stringify(output.output_type)}`;
      const data = { "text/plain": notice, [UNKNOWN_OUTPUT_MIME]: output };
      return { output_type: "display_data", data, metadata: {} };
    }
  }
}

function readCell(cell: unknown, id: string, where: string): Cell {
  if (!isRecord(cell)) throw new NotebookError(`${where} must be a JSON object.`);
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

function decode(bytes: Uint8Array): string {
  try {
    return new TextDecoder("utf-8", { fatal: true }).decode(bytes);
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
    throw new NotebookError(`The file is not valid JSON: ${(error as Error).message}.${cut}`);
  }
}

/** Reads nbformat 3 or 4.x. Throws a `NotebookError` that names the cause. */
export function parseNotebook(contents: string | Uint8Array): Notebook {
  const text = typeof contents === "string" ? contents.replace(/^\uFEFF/, "") : decode(contents);
  const json = parseJson(text);
  if (!isRecord(json) || (json.cells ?? json.worksheets ?? json.nbformat) === undefined) {
    throw new NotebookError(`The file is JSON, but not a notebook: it has no "cells".`);
  }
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
    metadata: readRecord(metadata, `The notebook's "metadata"`),
    cells: cells.map((cell, index) => readCell(cell, ids[index], `Cell ${index + 1}`)),
  };
}
