// What Halfstep keeps about a code cell, under `halfstep` in its metadata.
import { CONTROL_MIME, isDefaultValue } from "../widgets.ts";
import type { ControlValue } from "../widgets.ts";
import { isRecord } from "./model.ts";
import type { Cell } from "./model.ts";

/** By `Control.id`. */
export type ControlValues = Readonly<Record<string, ControlValue>>;

type Field = "stale" | "controls";

function readField({ metadata: { halfstep } }: Cell, field: Field): unknown {
  return isRecord(halfstep) ? halfstep[field] : undefined;
}

/** `undefined` removes the field, so that a cell with nothing to keep has clean metadata. */
function withField<Kind extends Cell>(cell: Kind, field: Field, value: unknown): Kind {
  if (JSON.stringify(readField(cell, field)) === JSON.stringify(value)) return cell;
  const { halfstep: before, ...others } = cell.metadata;
  const halfstep: Record<string, unknown> = { ...(isRecord(before) && before), [field]: value };
  if (value === undefined) delete halfstep[field];
  return { ...cell, metadata: Object.keys(halfstep).length > 0 ? { ...others, halfstep } : others };
}

/** Whether the cell has run, here or wherever the notebook was saved. */
export function hasResult(cell: Cell): boolean {
  return cell.cell_type === "code" && (cell.execution_count !== null || cell.outputs.length > 0);
}

/** Whether its outputs came from other code, settings or data than the notebook has now. */
export function isMarkedStale(cell: Cell): boolean {
  return hasResult(cell) && readField(cell, "stale") === true;
}

export function markStale<Kind extends Cell>(cell: Kind): Kind {
  return hasResult(cell) ? withField(cell, "stale", true) : cell;
}

export function withoutStaleMark<Kind extends Cell>(cell: Kind): Kind {
  return withField(cell, "stale", undefined);
}

const isControlEntry = (entry: unknown[]): entry is [string, ControlValue] =>
  typeof entry[0] === "string" && /^(number|string|boolean)$/.test(typeof entry[1]);

/** The values with which the cell's controls were drawn, and so those that it ran with. */
export function shownControlValues(cell: Cell): ControlValues {
  const entries = (cell.cell_type === "code" ? cell.outputs : []).map((output) => {
    const control = "data" in output ? output.data[CONTROL_MIME] : undefined;
    return isRecord(control) ? [control.id, control.value] : [];
  });
  return Object.fromEntries(entries.filter(isControlEntry));
}

/** Where each of the cell's controls stands, which is newer than its outputs until it runs again. */
export function controlPositions(cell: Cell): ControlValues {
  const saved = readField(cell, "controls");
  const moved = Object.entries(isRecord(saved) ? saved : {}).filter(isControlEntry);
  return { ...shownControlValues(cell), ...Object.fromEntries(moved) };
}

/** The controls that stand away from their defaults: what a run of the cell has to be given. */
export function controlValues(cell: Cell): ControlValues {
  const positions = Object.entries(controlPositions(cell));
  return Object.fromEntries(positions.filter(([id, value]) => !isDefaultValue(id, value)));
}

export function withControlValues<Kind extends Cell>(cell: Kind, values: ControlValues): Kind {
  return withField(cell, "controls", Object.keys(values).length > 0 ? values : undefined);
}

/** After a run that was given `requested`: forgets the values that its controls did not accept. */
export function withAcceptedControls<Kind extends Cell>(
  cell: Kind,
  requested: ControlValues,
): Kind {
  const shown = shownControlValues(cell);
  const isWorthKeeping = ([id, value]: [string, ControlValue]): boolean => {
    const differs = id in shown && shown[id] !== value;
    return differs ? requested[id] !== value : !isDefaultValue(id, value);
  };
  const kept = Object.entries(controlPositions(cell)).filter(isWorthKeeping);
  return withControlValues(cell, Object.fromEntries(kept));
}

/** The cell as if it had not run. Its controls stay where they were moved to. */
export function withoutOutputs(cell: Cell): Cell {
  if (cell.cell_type !== "code" || !hasResult(cell)) return cell;
  const kept = withControlValues(withoutStaleMark(cell), controlValues(cell));
  return { ...kept, outputs: [], execution_count: null };
}
