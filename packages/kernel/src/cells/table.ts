interface Table<Cell = string> {
  header: string[];
  rows: (Cell | string)[][];
}

/** Lays out an array or a record of rows, each an object, an array or a single value. */
export function tabulate<Cell>(
  data: object,
  show: (value: unknown) => Cell,
  only?: readonly string[],
): Table<Cell> {
  const listed = data instanceof Set ? Object.entries([...data]) : Object.entries(data);
  const entries: [unknown, unknown][] = data instanceof Map ? [...data] : listed;
  const records = entries.map(([, row]) =>
    typeof row === "object" && row !== null ? (row as Record<string, unknown>) : { Values: row },
  );
  const columns = only ?? [...new Set(records.flatMap((record) => Object.keys(record)))];
  const rows = records.map((record, index) => [
    String(entries[index][0]),
    ...columns.map((column) => (Object.hasOwn(record, column) ? show(record[column]) : "")),
  ]);
  return { header: ["(index)", ...columns], rows };
}

export function tableAsText({ header, rows }: Table): string {
  const widths = header.map((title, column) =>
    rows.reduce((width, row) => Math.max(width, row[column].length), title.length),
  );
  const rule = (left: string, middle: string, right: string): string =>
    left + widths.map((width) => "─".repeat(width + 2)).join(middle) + right;
  const line = (cells: string[]): string =>
    `│ ${cells.map((cell, column) => cell.padEnd(widths[column])).join(" │ ")} │`;
  const top = [rule("┌", "┬", "┐"), line(header), rule("├", "┼", "┤")];
  return [...top, ...rows.map(line), rule("└", "┴", "┘")].join("\n");
}
