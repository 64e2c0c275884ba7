import type { MimeBundle, Output } from "../outputs.ts";
import { mapValues } from "./fields.ts";
import type { Cell, Notebook } from "./model.ts";

// Text goes out line by line and keys in order, as Jupyter writes them, so that diffs stay small.

function lines(text: string): string[] {
  return text.match(/[^\n]*\n|[^\n]+/g) ?? [];
}

function writeBundle(bundle: MimeBundle): MimeBundle {
  return mapValues(bundle, (value, type) =>
    typeof value === "string" && /^(text\/|image\/svg\+xml$|application\/javascript$)/.test(type)
      ? lines(value)
      : value,
  );
}

function writeOutput(output: Output): object {
  const { output_type } = output;
  if (output_type === "stream") return { name: output.name, output_type, text: lines(output.text) };
  if (output_type === "error") {
    return { ename: output.ename, evalue: output.evalue, output_type, traceback: output.traceback };
  }
  return {
    data: writeBundle(output.data),
    execution_count: output_type === "execute_result" ? output.execution_count : undefined,
    metadata: output.metadata,
    output_type,
  };
}

function writeCell(cell: Cell): object {
  const { cell_type, id, metadata } = cell;
  const source = lines(cell.source);
  if (cell_type === "code") {
    const outputs = cell.outputs.map(writeOutput);
    return { cell_type, execution_count: cell.execution_count, id, metadata, outputs, source };
  }
  const attachments = cell.attachments && mapValues(cell.attachments, writeBundle);
  return { attachments, cell_type, id, metadata, source };
}

/** Writes nbformat 4.5. Fields that a host has added to cells for its own use are left out. */
export function serializeNotebook({ cells, metadata }: Notebook): string {
  const file = { cells: cells.map(writeCell), metadata, nbformat: 4, nbformat_minor: 5 };
  return `${JSON.stringify(file, null, 1)}\n`;
}
