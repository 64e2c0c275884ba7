import { mapValues, readList, readRecord, readText } from "./fields.ts";
import { isRecord, type Metadata } from "./model.ts";

const MIME_TYPES = new Map([
  ["text", "text/plain"],
  ["html", "text/html"],
  ["svg", "image/svg+xml"],
  ["png", "image/png"],
  ["jpeg", "image/jpeg"],
  ["latex", "text/latex"],
  ["json", "application/json"],
  ["javascript", "application/javascript"],
  ["pdf", "application/pdf"],
]);

/** Early writers of version 3 left the line ends out of their lists of lines. */
function joinLines(value: unknown, where: string): string {
  const text = readText(value, where);
  return Array.isArray(value) && !/[\r\n]/.test(text) ? value.join("\n") : text;
}

function withMimeKeys(record: Metadata): Metadata {
  return Object.fromEntries(
    Object.entries(record).map(([key, value]) => [MIME_TYPES.get(key) ?? key, value]),
  );
}

function parseIfJson(text: string): unknown {
  try {
    return JSON.parse(text);
  } catch {
    return text;
  }
}

function upgradeOutput(value: unknown, where: string): Metadata {
  const output = readRecord(value, where);
  const { output_type: type, prompt_number: count, metadata, ...forms } = output;
  if (type === "pyerr") return { ...output, output_type: "error" };
  if (type === "stream") {
    return { ...output, name: output.stream, text: joinLines(output.text, where) };
  }
  if (type !== "pyout" && type !== "display_data") return output;
  const data = mapValues(withMimeKeys(forms), (form, mime) => {
    if (isRecord(form)) return form;
    const text = joinLines(form, `${where}: "${mime}"`);
    return mime === "application/json" ? parseIfJson(text) : text;
  });
  return {
    output_type: type === "pyout" ? "execute_result" : type,
    execution_count: count,
    metadata: withMimeKeys(readRecord(metadata, `${where}: "metadata"`)),
    data,
  };
}

function upgradeCell(value: unknown, where: string): Metadata {
  const cell = readRecord(value, where);
  if (cell.cell_type === "code") {
    const metadata = readRecord(cell.metadata, `${where}: "metadata"`);
    const { collapsed } = cell;
    return {
      cell_type: "code",
      source: joinLines(cell.input, `${where}: "input"`),
      execution_count: cell.prompt_number,
      metadata: typeof collapsed === "boolean" ? { ...metadata, collapsed } : metadata,
      outputs: readList(cell.outputs, `${where}: "outputs"`).map((output, index) =>
        upgradeOutput(output, `${where}, output ${index + 1}`),
      ),
    };
  }
  const source = joinLines(cell.source, `${where}: "source"`);
  if (cell.cell_type === "heading") {
    const marks = "#".repeat(
      Math.min(Math.max((typeof cell.level !== "object" && Number(cell.level)) || 1, 1), 6),
    );
    return { ...cell, cell_type: "markdown", source: `${marks} ${source.replace(/\r?\n/g, " ")}` };
  }
  return { ...cell, source, cell_type: cell.cell_type === "html" ? "markdown" : cell.cell_type };
}

/** Gives a version 3 file the shape of version 4, for the one reader to check. */
export function upgradeVersion3(file: Metadata): Metadata {
  if (!Array.isArray(file.worksheets)) return file;
  const cells = file.worksheets.flatMap((sheet: unknown) =>
    readList(readRecord(sheet, "A worksheet").cells, `A worksheet's "cells"`),
  );
  const metadata = { ...readRecord(file.metadata, `The notebook's "metadata"`) };
  // The name became the file's, and the signature would no longer match.
  delete metadata.name;
  delete metadata.signature;
  // Version 3 names the language on each code cell.
  const language = cells.find((cell) => isRecord(cell) && typeof cell.language === "string");
  if (isRecord(language)) metadata.language_info ??= { name: language.language };
  return { metadata, cells: cells.map((cell, index) => upgradeCell(cell, `Cell ${index + 1}`)) };
}
