import { printWithValues } from "@halfstep/engine/host";
import { readBundle } from "../notebook/fields.ts";
import { isRecord } from "../notebook/model.ts";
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

  const textAs = (method: string, type: string) => (text: string) => {
    if (typeof text !== "string") throw new TypeError(`display.${method} needs a string.`);
    host.run.output.display({ [type]: text, "text/plain": text });
  };

  const methods: Pick<Display, keyof Display> = {
    markdown: textAs("markdown", "text/markdown"),
    html: textAs("html", "text/html"),
    svg: textAs("svg", "image/svg+xml"),
    mime(bundle) {
      if (!isRecord(bundle)) throw new TypeError("display.mime needs a record by MIME type.");
      host.run.output.display(readBundle(JSON.parse(JSON.stringify(bundle)), "The bundle"));
    },
  };
  const display = (...values: unknown[]): void => values.forEach(show);
  return Object.assign(display, methods);
}
