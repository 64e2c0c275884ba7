import { ascending, descending, sort } from "d3-array";
import { useMemo, useState, type ReactNode } from "react";
import { plural } from "../figure/format.ts";
import { Named, Scroller } from "../react/controls.tsx";
import { Frame, viewOf, type KindProps } from "../react/Frame.tsx";
import { cellText, numericColumns, type TableCell, type TableData } from "./data.ts";
import { tableKind } from "./kind.ts";

const PAGE = 100;

type Order = { column: number; direction: "ascending" | "descending" };

function sorted(data: TableData, order: Order | undefined): TableData {
  if (order === undefined) return data;
  const compare = order.direction === "ascending" ? ascending : descending;
  const rank = (value: TableCell): number =>
    value === null || Number.isNaN(value) ? 2 : Number(typeof value === "string");
  const rows = sort(data.rows, ({ [order.column]: a }, { [order.column]: b }) =>
    rank(a) === rank(b) ? compare(a ?? 0, b ?? 0) || 0 : rank(a) - rank(b),
  );
  return { ...data, rows };
}

function nextOrder(order: Order | undefined, column: number): Order | undefined {
  if (order?.column !== column) return { column, direction: "ascending" };
  return order.direction === "ascending" ? { column, direction: "descending" } : undefined;
}

function TableView({ data: given, width }: KindProps<TableData>): ReactNode {
  const [order, setOrder] = useState<Order>();
  const [limit, setLimit] = useState(PAGE);
  const data = useMemo(() => sorted(given, order), [given, order]);
  const classes = numericColumns(data).map((numeric) => (numeric ? "hsv-number" : ""));
  const remaining = data.rows.length - limit;
  // With no title it sits beside the Export button, if there is room.
  const beside = !data.title && data.columns.length * 100 < width;
  const table = (
    <Scroller name={data.title || "Table"}>
      <table>
        <thead>
          <tr>
            {data.columns.map(({ name }, at) => {
              const direction = order?.column === at ? order.direction : undefined;
              return (
                <th key={at} scope="col" className={classes[at]} aria-sort={direction}>
                  <button
                    type="button"
                    className="hsv-quiet"
                    onClick={() => setOrder(nextOrder(order, at))}
                  >
                    {name ? <Named>{name}</Named> : <span className="hsv-hidden">Name</span>}
                    {direction && (
                      <span aria-hidden>{direction === "ascending" ? " ↑" : " ↓"}</span>
                    )}
                  </button>
                </th>
              );
            })}
          </tr>
        </thead>
        <tbody>
          {data.rows.slice(0, limit).map((row, index) => (
            <tr key={index}>
              {row.map((value, at) => {
                const broken = typeof value === "number" && !Number.isFinite(value);
                return (
                  <td key={at} className={`${classes[at]}${broken ? " hsv-alarm" : ""}`}>
                    <Named>{cellText(value, data.columns[at].format)}</Named>
                  </td>
                );
              })}
            </tr>
          ))}
        </tbody>
      </table>
    </Scroller>
  );
  return (
    <Frame
      title={data.title}
      name="Table"
      lead={beside && table}
      figure={() => tableKind.figure(data, width)}
      sheet={() => tableKind.sheet(data)}
      text={tableKind.text(data)}
    >
      {!beside && table}
      {data.rows.length === 0 && <p className="hsv-note">No rows</p>}
      {remaining > 0 && (
        <p>
          <button type="button" onClick={() => setLimit(limit + PAGE)}>
            Show more ({plural(remaining, "row")} left)
          </button>
        </p>
      )}
    </Frame>
  );
}

export default viewOf(tableKind, TableView);
