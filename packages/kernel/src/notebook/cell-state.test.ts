import { expect, test } from "vitest";
import { CONTROL_MIME, controlKey } from "../widgets.ts";
import {
  controlPositions,
  controlValues,
  createCell,
  isMarkedStale,
  markStale,
  withAcceptedControls,
  withControlValues,
  withoutOutputs,
  withoutStaleMark,
} from "./index.ts";

const id = `${controlKey({ kind: "slider", label: "n", value: 1 })}1`;
const showing = (value, metadata = {}) => ({
  ...createCell("code"),
  metadata,
  execution_count: 1,
  outputs: [{ output_type: "display_data", metadata: {}, data: { [CONTROL_MIME]: { id, value } } }],
});

test("a control's value is read from the outputs, and outlasts them", () => {
  expect(controlValues(showing(11))).toEqual({ [id]: 11 });
  expect(controlValues(withoutOutputs(showing(11)))).toEqual({ [id]: 11 });
  expect(withoutOutputs(showing(1)).metadata).toEqual({});
});

test("a move back to the default wins over the outputs, and is forgotten once it has run", () => {
  const moved = withControlValues(showing(7), { [id]: 1 });
  expect(controlPositions(moved)).toEqual({ [id]: 1 });
  expect(controlValues(moved)).toEqual({});
  expect(controlPositions(withAcceptedControls(moved, { [id]: 7 }))).toEqual({ [id]: 1 });
  expect(withAcceptedControls(showing(1, moved.metadata), {}).metadata).toEqual({});
});

test("a value that its control refused is forgotten", () => {
  const refused = withControlValues(showing(1), { [id]: 99 });
  expect(withAcceptedControls(refused, { [id]: 99 }).metadata).toEqual({});
});

test("the stale mark needs a result, and leaves other metadata as it was", () => {
  const cell = showing(1, { tags: ["a"], halfstep: { other: 1 } });
  expect(isMarkedStale(markStale(cell))).toBe(true);
  expect(withoutStaleMark(markStale(cell))).toEqual(cell);
  expect(withoutOutputs(markStale(cell)).metadata).toEqual(cell.metadata);
  expect(markStale(createCell("code")).metadata).toEqual({});
});

test.each([null, 3, { controls: [null] }, { controls: { a: {} }, stale: "yes" }])(
  "metadata that is not ours is passed over: %j",
  (halfstep) => {
    const cell = showing(1, { halfstep });
    expect([controlValues(cell), isMarkedStale(cell)]).toEqual([{}, false]);
  },
);
