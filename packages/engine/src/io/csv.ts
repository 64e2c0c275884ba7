import { labelled } from "../core/apply.ts";
import { toTensor } from "../core/convert.ts";
import type { Tensor } from "../core/tensor.ts";
import type { TensorLike } from "../core/tensor-like.ts";
import { describe, isPlainObject } from "../numeric/describe.ts";
import { type DType, dtypeInfo, integerRange, isFloat } from "../numeric/dtype.ts";
import { ValueError } from "../numeric/errors.ts";
import type { Complex } from "../numeric/host-array.ts";
import { pollInterrupt } from "../numeric/host-hooks.ts";
import {
  checkBoolean,
  checkChoice,
  checkInteger,
  checkUnset,
  type LastOptions,
  readLastOptions,
} from "../numeric/options.ts";
import {
  complexNumber,
  type DecimalMark,
  isMissing,
  isNumber,
  markOf,
  plainNumber,
} from "./csv-numbers.ts";
import { type Layout, readTable, type Table } from "./csv-table.ts";
import { type Bytes, checkLimit, kindOf, toBytes, wrongKind } from "./input.ts";

export interface CsvOptions extends Layout {
  /** The dtype of every column of numbers (float32), or of some columns, by name. */
  dtype?: DType | Record<string, DType>;
  /** The decimal mark. By default the numbers themselves tell. */
  decimal?: "." | ",";
  /** Of bytes, by a name that `TextDecoder` knows. UTF-8 by default. */
  encoding?: string;
}

const CALLER = "decodeCsv";
const MAX_CSV_BYTES = 2 ** 26;
/** One word among numbers, or text in a column with this share of them, is more likely a slip than a label. */
const MOSTLY = 0.8;
const TRUTH = /^(?:true|false)$/i;

interface Column {
  readonly name: string;
  readonly cells: readonly string[];
  readonly dtype: DType;
}

function toText(file: Bytes | string, encoding: string): string {
  if (typeof file === "string") {
    checkLimit("the text has", file.length, MAX_CSV_BYTES, "characters");
    return file;
  }
  const bytes = toBytes(file, MAX_CSV_BYTES);
  if (kindOf(bytes) !== undefined) throw wrongKind(bytes, "a CSV file");
  try {
    return new TextDecoder(encoding, { fatal: true }).decode(bytes);
  } catch {
    throw new ValueError(
      `the file is not ${encoding} text. Save it as "CSV UTF-8", or name its encoding, ` +
        `as in { encoding: "windows-1252" } or { encoding: "utf-16" }.`,
    );
  }
}

function inferDType(cells: readonly string[], numeric: DType): DType {
  let numbers = 0;
  let words = 0;
  for (const cell of cells) {
    if (isNumber(cell)) numbers++;
    else if (!isMissing(cell) && ++words > 1 + (1 - MOSTLY) * cells.length) break;
  }
  if (numbers >= MOSTLY * (numbers + words) || (words === 1 && numbers > 1)) {
    if (!isFloat(numeric) || !cells.some(complexNumber)) return numeric;
    return numeric === "float64" ? "complex128" : "complex64";
  }
  if (cells.every((cell) => TRUTH.test(cell))) return "bool";
  // A bool cannot be missing, so such a column is 1, 0 and NaN.
  return cells.every((cell) => TRUTH.test(cell) || isMissing(cell)) ? numeric : "string";
}

function toColumns({ columns, rows }: Table, dtype: CsvOptions["dtype"] = "float32"): Column[] {
  const chosen = new Map(isPlainObject(dtype) ? Object.entries(dtype) : []);
  for (const name of chosen.keys()) {
    if (columns.has(name)) continue;
    throw new ValueError(
      `dtype names the column ${describe(name)}, but the columns are ${describe([...columns.keys()])}.`,
    );
  }
  return [...columns].map(([name, position]) => {
    pollInterrupt();
    const cells = rows.map((row) => row.cells[position] ?? "");
    const numeric = isPlainObject(dtype) ? "float32" : dtype;
    return { name, cells, dtype: chosen.get(name) ?? inferDType(cells, numeric) };
  });
}

/** The first cell that proves a decimal mark decides for its column. */
function provenMark({ cells, dtype }: Column): DecimalMark | undefined {
  if (dtype === "string") return undefined;
  for (const cell of cells) {
    const mark = markOf(cell);
    if (mark === "." || mark === ",") return mark;
  }
  return undefined;
}

/** Where nothing proves the mark: "1.234" between commas and "1,234" between semicolons are fractions. */
function assumedMark(cell: string, separator: string): DecimalMark {
  const usual = separator === ";" ? "," : ".";
  if (markOf(cell) !== "either" || cell.includes(usual)) return usual;
  throw new ValueError(
    `${describe(cell)} could be a fraction or have a thousands separator. ` +
      `Give the decimal mark: { decimal: "." } or { decimal: "," }.`,
  );
}

function toInteger(plain: string, dtype: DType): bigint | undefined {
  const isExact = Number.isSafeInteger(Number(plain));
  if (!isExact && !/^[-+]?\d+$/.test(plain)) return undefined;
  const value = BigInt(isExact ? Number(plain) : plain);
  const [low, high] = integerRange(dtype);
  return value >= low && value <= high ? value : undefined;
}

type Element = number | bigint | boolean | Complex;

function parseCell(cell: string, dtype: DType, mark: DecimalMark): Element | undefined {
  const { kind } = dtypeInfo(dtype);
  const plain = TRUTH.test(cell) ? String(Number(/^t/i.test(cell))) : plainNumber(cell, mark);
  if (kind === "bool") return plain === "0" || plain === "1" ? plain === "1" : undefined;
  if (kind === "int" || kind === "quantized") return plain ? toInteger(plain, dtype) : undefined;
  const real = plain !== undefined || isMissing(cell) ? Number(plain) : undefined;
  if (kind !== "complex") return real;
  return real === undefined ? complexNumber(cell) : { re: real, im: 0 };
}

function readCell(cell: string, dtype: DType, mark: DecimalMark): Element {
  const value = parseCell(cell, dtype, mark);
  if (value !== undefined) return value;
  if (isMissing(cell)) {
    throw new ValueError(
      `the value is missing, and ${dtype} has no NaN. Give the column a float dtype, ` +
        `list its line in { skipRows: […] }, or give { emptyRows: "skip" } if the whole row is empty.`,
    );
  }
  const clashes = plainNumber(cell, mark) === undefined && markOf(cell) !== undefined;
  throw new ValueError(
    `${describe(cell)} is not a value of ${dtype}${clashes ? ` with the decimal mark "${mark}"` : ""}. ` +
      `Correct it, list its line in { skipRows: […] }, or give the column the dtype "string".`,
  );
}

function toColumnTensor(column: Column, table: Table, mark: DecimalMark | undefined): Tensor {
  const { name, cells, dtype } = column;
  if (dtype === "string") return toTensor(cells, dtype);
  pollInterrupt();
  const values = cells.map((cell, i) => {
    try {
      return readCell(cell, dtype, mark ?? assumedMark(cell, table.separator));
    } catch (error) {
      if (!(error instanceof ValueError)) throw error;
      throw new ValueError(
        `line ${table.rows[i].line}, column ${describe(name)}: ${error.message}`,
      );
    }
  });
  return toTensor(values as TensorLike, dtype);
}

function readCsvOptions(options: LastOptions<CsvOptions>): CsvOptions {
  const allowed = [
    "dtype",
    "separator",
    "decimal",
    "header",
    "skipRows",
    "emptyRows",
    "encoding",
  ] as const;
  const given = readLastOptions(CALLER, options, allowed);
  const { separator, decimal, header, skipRows, emptyRows } = given;
  if (emptyRows !== undefined) checkChoice(CALLER, "emptyRows", emptyRows, ["keep", "skip"]);
  if (decimal !== undefined) checkChoice(CALLER, "decimal", decimal, [".", ","]);
  for (const line of [skipRows ?? []].flat()) checkInteger(CALLER, "skipRows", line, 0);
  checkBoolean(CALLER, "header", header);
  if (separator === undefined || (typeof separator === "string" && /^[^"\r\n]$/.test(separator)))
    return given;
  throw new ValueError(`${CALLER}: separator must be one character, not ${describe(separator)}.`);
}

/**
 * The columns of a CSV file by name, as vectors: float32 for numbers (NaN where one is missing), bool
 * or string. It finds the separator, the decimal mark and the header as spreadsheets, pandas, NumPy and R write them.
 */
export function decodeCsv(
  file: Bytes | string,
  ...options: LastOptions<CsvOptions>
): Record<string, Tensor> {
  const { dtype, decimal, encoding = "utf-8", ...layout } = readCsvOptions(options);
  if (typeof file === "string" && !/^utf-?8$/i.test(encoding)) {
    checkUnset(CALLER, "encoding", encoding, "the file is given as text, not as bytes");
  }
  return labelled(CALLER, () => {
    const text = toText(file, encoding);
    if (text.includes("\0")) {
      throw new ValueError(
        `the file has NUL characters: it is binary, or UTF-16 text, which needs { encoding: "utf-16" }.`,
      );
    }
    const table = readTable(text, layout);
    const columns = toColumns(table, dtype);
    const marks = columns.map((column) => decimal ?? provenMark(column));
    const proven = new Set(marks.filter((mark) => mark !== undefined));
    const [common] = proven.size === 1 ? proven : [];
    return Object.fromEntries(
      columns.map((column, i) => [column.name, toColumnTensor(column, table, marks[i] ?? common)]),
    );
  });
}
