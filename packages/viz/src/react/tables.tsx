import type { CSSProperties, ReactNode } from "react";
import { shownRows, type TextCell, type TextTable } from "../figure/table.ts";
import { printFit } from "../print.ts";
import { Named } from "./controls.tsx";
import { Swatch } from "./Legend.tsx";

interface Props {
  table: TextTable;
  /** A cell's tooltip. */
  hintAt?: (row: number, column: number) => string;
}

const classOf = ({ isNumber, isAlarm }: TextCell): string | undefined =>
  [isNumber && "hsv-number", isAlarm && "hsv-alarm"].filter(Boolean).join(" ") || undefined;

function Content({ cell }: { cell: TextCell }): ReactNode {
  return (
    <>
      {cell.swatch && <Swatch item={cell.swatch} />}
      {cell.color ? <Named>{cell.text}</Named> : cell.text}
    </>
  );
}

/** For the `table` element, so that the print styles can fit it to the paper. */
export function printStyle(table: TextTable): CSSProperties {
  const rows = [table.header, ...shownRows(table)].map((row) => row.map(({ text }) => text));
  return Object.fromEntries([printFit(rows)]);
}

export function TableHead({ table }: Pick<Props, "table">): ReactNode {
  return (
    <thead>
      <tr>
        {table.header.map((cell, at) => (
          <th key={at} scope="col" className={classOf(cell)}>
            <Content cell={cell} />
          </th>
        ))}
      </tr>
    </thead>
  );
}

export function TableBody({ table, hintAt }: Props): ReactNode {
  return (
    <tbody>
      {shownRows(table).map((cells, row) => (
        <tr key={row}>
          {cells.map((cell, column) =>
            column === 0 && table.hasRowHeaders ? (
              <th key={column} scope="row">
                <Content cell={cell} />
              </th>
            ) : (
              <td key={column} className={classOf(cell)} title={hintAt?.(row, column)}>
                <Content cell={cell} />
              </td>
            ),
          )}
        </tr>
      ))}
    </tbody>
  );
}
