import {
  createCell,
  createNotebook,
  parseNotebook,
  serializeNotebook,
} from "@halfstep/kernel/notebook";
import { VIEW_MIME_TYPE } from "@halfstep/viz/mime";
import { expect, test, vi } from "vitest";
import { withPictures } from "./pictures.ts";

const series = ["kept", "hidden"].map((name) => ({ name, y: [1, 2] }));
const PLOT = { version: 1, kind: "plot", series };
const FOREIGN_SVG = '<svg xmlns="http://www.w3.org/2000/svg" width="1" height="1"></svg>';

function notebookOf(data: object, metadata = {}) {
  const outputs = [{ output_type: "display_data", data, metadata }];
  return createNotebook([{ ...createCell("code"), outputs } as any]);
}
const outputOf = (notebook: any) => notebook.cells[0].outputs[0];

test("a view is drawn once, as its reader left it, and its PNG is not read back", async () => {
  const state = { [VIEW_MIME_TYPE]: { hidden: ["hidden"] } };
  const notebook = notebookOf({ [VIEW_MIME_TYPE]: PLOT, "image/svg+xml": FOREIGN_SVG }, state);
  const rasterize = vi.fn(async () => "AAAA");
  await withPictures(notebook, rasterize);
  const file = await withPictures(notebook, rasterize);
  const { data, metadata } = outputOf(file);
  const { "image/png": png, ...rest } = data;
  expect(rasterize.mock.calls).toEqual([
    [{ svg: data["image/svg+xml"], scale: 2, ...metadata["image/png"] }],
  ]);
  expect(png).toBe("AAAA");
  expect(data["image/svg+xml"]).toContain(">kept<");
  expect(data["image/svg+xml"]).not.toContain(">hidden<");
  expect(data["text/plain"]).not.toContain("hidden");
  expect(outputOf(parseNotebook(serializeNotebook(file)))).toEqual({
    output_type: "display_data",
    data: rest,
    metadata: state,
  });
});

test.each([
  ["a view of a later version", { [VIEW_MIME_TYPE]: { version: 2 }, "image/svg+xml": FOREIGN_SVG }],
  ["another program's pictures", { "image/svg+xml": FOREIGN_SVG, "image/png": "BBBB" }],
])("%s: the output stays as it is", async (_, data) => {
  const file = await withPictures(notebookOf(data), async () => "AAAA");
  expect(outputOf(parseNotebook(serializeNotebook(file))).data).toEqual(data);
  expect(outputOf(file).data).toEqual(data);
});

test.each([
  ['width="40px" height="10"', 40, 10],
  ['viewBox="0 0 40 10"', 640, 160],
  ['height="20" viewBox="0,0,40,10"', 80, 20],
  ["", 300, 150],
])("display.svg with <svg %s> gets a PNG", async (attributes, width, height) => {
  const svg = `<svg ${attributes}><rect width="1" height="1"/></svg>`;
  const data = { "image/svg+xml": svg, "text/plain": svg };
  const output = outputOf(await withPictures(notebookOf(data), async () => "AAAA"));
  expect(output.data).toEqual({ ...data, "image/png": "AAAA" });
  expect(output.metadata).toEqual({ "image/png": { width, height } });
});
