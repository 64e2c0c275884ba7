// Lines that start with "#", in which NumPy's savetxt writes a header and a footer.
import { isNumberColumn, isText, type Row, SAMPLE_ROWS, sampleRows } from "./csv-rows.ts";
import { isUnit } from "./csv-units.ts";

/** "# of rooms" and "#,name" start headers, and "#ff0000" is a value. */
const COMMENT = /^\s*#(?:#+|$| (?!of )|(?=[a-z][^,;|\t ]* [^,;|\t]*$))/i;

export const isComment = (line: string): boolean => COMMENT.test(line);

/** In a column of text, a cell may start with "#". Above numbers or among them, it is a comment. */
export function withoutComments(rows: readonly Row[]): readonly Row[] {
  const others = rows.filter(({ text }) => !isComment(text));
  return isNumberColumn(others.slice(1, SAMPLE_ROWS), 0) || others.length === 1 ? others : rows;
}

function splitNames(comment: string, separator: string, width: number): string[] | undefined {
  const text = comment.replace(COMMENT, "").trim();
  if (text.includes(": ")) return undefined;
  // The header is free text, so its writer need not have used the table's separator.
  const splits = [
    text.includes(",") ? sampleRows(text, ",")[0]?.cells : [text],
    sampleRows(text, separator)[0]?.cells,
    text.split(/\t| {2,}/),
    text.split(/(?<!\s)\s+(?![\s([])/),
  ];
  return splits.find((names) => names?.length === width && names.every(isText));
}

/** The names in the last comment that has one for each column, unless it gives units for the one above. */
export function namesInComments(
  comments: readonly string[],
  separator: string,
  width: number,
): string[] | undefined {
  const [last, previous] = comments
    .slice(-SAMPLE_ROWS)
    .map((comment) => splitNames(comment, separator, width))
    .filter((names) => names !== undefined)
    .reverse();
  return previous !== undefined && last.every(isUnit) ? previous : last;
}
