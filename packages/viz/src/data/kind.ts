import * as v from "valibot";
import type { Figure } from "../figure/figure.ts";

/** Raise it only for a change that older data cannot meet, and go on reading the older data. */
export const VERSION = 1;

export type Sheet = (string | number)[][];

/** All that is known of a kind of view without React. */
export interface Kind<Stored, Data> {
  name: string;
  schema: v.GenericSchema<Stored, Data>;
  /** The view as it first appears, for the static picture. */
  figure(data: Data, width: number): Figure;
  /** The text alternative, which is also the output's plain text. */
  text(data: Data): string;
  /** The rows of its CSV file, the header first. */
  sheet(data: Data): Sheet;
}

export const title = v.optional(v.string(), "");

/** A list whose items are each drawn, with a limit that keeps a hostile file from freezing us. */
export function listOf<Input, Output>(
  item: v.GenericSchema<Input, Output>,
  limit: number,
): v.GenericSchema<Input[], Output[]> {
  return v.pipe(v.array(item), v.maxLength(limit));
}

export function parse<Data>(schema: v.GenericSchema<unknown, Data>, input: unknown): Data {
  const result = v.safeParse(schema, input, { abortEarly: true });
  if (result.success) return result.output;
  const [issue] = result.issues;
  const path = v.getDotPath(issue);
  throw new TypeError(`${path === null ? "" : `${path}: `}${issue.message.slice(0, 200)}`);
}
