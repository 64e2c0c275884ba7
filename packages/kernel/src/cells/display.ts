import { printWithValues } from "@halfstep/engine/host";
import { BUNDLE_DEPTH, checkNesting, readBundle } from "../notebook/fields.ts";
import { isRecord } from "../notebook/model.ts";
import type { MimeBundle } from "../outputs.ts";
import { refuseSurplus } from "./arguments.ts";
import type { CellHost } from "./host.ts";

export interface Display {
  /** Shows each value now, as it would be shown at the end of a cell. */
  (...values: unknown[]): void;
  markdown(text: string): void;
  /** The page removes scripts and event handlers. */
  html(markup: string): void;
  svg(markup: string): void;
  /** Shows one thing in several forms, by MIME type. A notebook picks the richest that it knows. */
  mime(bundle: Record<string, unknown>): void;
}

/** A copy of a bundle from a cell, as a notebook can save it. */
export function toBundle(bundle: unknown, caller: string): MimeBundle {
  if (!isRecord(bundle)) throw new TypeError(`${caller} needs a record by MIME type.`);
  checkNesting(bundle, `${caller}: the bundle`, BUNDLE_DEPTH);
  return readBundle(JSON.parse(JSON.stringify(bundle)), "The bundle");
}

/** Deno's convention, which libraries follow: a method that gives the value's bundle. */
export function displayMethodOf(value: unknown): (() => unknown) | undefined {
  const key = Symbol.for("Jupyter.display");
  // `in` first, since a proxy may answer to every name.
  const method: unknown = key in Object(value) && Reflect.get(Object(value) as object, key);
  return typeof method === "function" ? (method as () => unknown) : undefined;
}

export function createDisplay(host: CellHost): Display {
  function show(value: unknown): void {
    const { run } = host;
    // It is only counted, so there is no need to draw it.
    if (!run.output.hasRoom) return run.output.display({});
    const id = host.newId();
    // Drawing may wait for the GPU, so the text holds the value's place among the outputs.
    const printed = printWithValues(() => host.inspect(value));
    const isReady = typeof printed === "string";
    run.output.display({ "text/plain": isReady ? printed : "Waiting for the GPU…" }, id);
    const drawing = Promise.all([printed, host.richBundle(value)]).then(([text, rich]) => {
      if (rich || !isReady) run.output.update(id, { "text/plain": text, ...rich });
    });
    host.waitFor(drawing);
  }

  const textAs =
    (method: string, type: string) =>
    (text: string, ...surplus: unknown[]) => {
      refuseSurplus(`display.${method}`, surplus, "one string");
      if (typeof text !== "string") throw new TypeError(`display.${method} needs a string.`);
      host.run.output.display({ [type]: text, "text/plain": text });
    };

  const methods: Pick<Display, keyof Display> = {
    markdown: textAs("markdown", "text/markdown"),
    html: textAs("html", "text/html"),
    svg: textAs("svg", "image/svg+xml"),
    mime(bundle, ...surplus: unknown[]) {
      refuseSurplus("display.mime", surplus, "one record by MIME type");
      host.run.output.display(toBundle(bundle, "display.mime"));
    },
  };
  const display = (...values: unknown[]): void => values.forEach(show);
  return Object.assign(display, methods);
}
