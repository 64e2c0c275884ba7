// Stored views as still pictures, for hosts that have no React.
import type { MimeBundle } from "./cells/host.ts";
import { type Kind, parse, VERSION } from "./data/kind.ts";
import type { Theme } from "./figure/colors.ts";
import { STATIC_WIDTH, toSvg } from "./figure/figure.ts";
import { VIEW_MIME_TYPE } from "./mime.ts";
import * as registry from "./registry.ts";
import { numericColumns, rowTexts } from "./table/data.ts";
import { labelColor, tableKind } from "./table/kind.ts";
import { tensorKind } from "./tensor/kind.ts";

const KINDS: Kind<unknown, { title: string }>[] = Object.values(registry);

export interface StillTable {
  title: string;
  header: { text: string; isNumber: boolean; color?: string }[];
  rows: StillTable["header"][];
}

/** `undefined` unless the output holds a view of this kind that is well formed, and not too new. */
function withView<Data, Result>(
  bundle: MimeBundle,
  kind: Kind<unknown, Data> | undefined,
  draw: (data: Data, kind: Kind<unknown, Data>) => Result,
): Result | undefined {
  const stored = storedIn(bundle);
  if (kind === undefined || kind.name !== stored.kind || !(stored.version <= VERSION))
    return undefined;
  try {
    return draw(parse(kind.schema, stored), kind);
  } catch {
    return undefined;
  }
}

function storedIn(bundle: MimeBundle): { kind?: unknown; shape?: unknown; version: number } {
  return Object(bundle[VIEW_MIME_TYPE]);
}

/** Its text has every digit, and a heat map of one cell says less. */
function isScalar(bundle: MimeBundle): boolean {
  const { kind, shape } = storedIn(bundle);
  return kind === tensorKind.name && Array.isArray(shape) && shape.length === 0;
}

/** The view of an output as SVG. */
export function drawStill(
  bundle: MimeBundle,
  { width = STATIC_WIDTH, theme = "light" }: { width?: number; theme?: Theme } = {},
): string | undefined {
  if (isScalar(bundle)) return undefined;
  const named = KINDS.find(({ name }) => name === storedIn(bundle).kind);
  return withView(bundle, named, (data, kind) =>
    toSvg(kind.figure(data, width), data.title, kind.text(data), theme),
  );
}

/** A table's every row as text, where its picture has only the first ones. */
export function stillTable(bundle: MimeBundle): StillTable | undefined {
  return withView(bundle, tableKind, (data) => {
    const numeric = numericColumns(data);
    const cellsOf = (row: string[]): StillTable["header"] =>
      row.map((text, at) => ({ text, isNumber: numeric[at], color: labelColor(text) }));
    const header = cellsOf(data.columns.map(({ name }) => name));
    return { title: data.title, header, rows: rowTexts(data, Infinity).map(cellsOf) };
  });
}

/** The output with a picture where one helps: a live view's draft gains it, and a scalar loses it. */
export function stillBundle(bundle: MimeBundle): MimeBundle {
  const { "image/svg+xml": saved, ...rest } = bundle;
  if (isScalar(bundle)) return rest;
  const picture = saved ?? drawStill(bundle);
  return picture === undefined ? bundle : { ...rest, "image/svg+xml": picture };
}
