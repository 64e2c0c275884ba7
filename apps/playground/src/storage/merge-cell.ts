import { markStale } from "@halfstep/kernel/notebook";
import type { Cell, CodeCell, Metadata, TextCell } from "@halfstep/kernel/notebook";
import { dequal } from "dequal/lite";
import { isConflict, mergeRecord, mergeValue } from "./merge-values.ts";
import { ownFields, withOwnFields } from "./own-metadata.ts";

type Result = Pick<CodeCell, "execution_count" | "outputs">;

function resultOf(cell: Cell | undefined): Result {
  if (cell?.cell_type !== "code") return { execution_count: null, outputs: [] };
  return { execution_count: cell.execution_count, outputs: cell.outputs };
}

/** An output's metadata also changes when the reader turns a figure, which is no new run. */
function runOf(cell: Cell | undefined): unknown[] {
  const { execution_count, outputs } = resultOf(cell);
  return [execution_count, outputs.map((output) => ("data" in output ? output.data : output))];
}

/** A code cell keeps the attachments that it had as a text cell. */
const attachmentsOf = (cell: Cell | undefined): NonNullable<TextCell["attachments"]> =>
  (cell as TextCell | undefined)?.attachments ?? {};

const hasNewText = (base: Cell, cell: Cell): boolean =>
  cell.source !== base.source || !dequal(attachmentsOf(cell), attachmentsOf(base));

/** Whether the two sides wrote different things in one place, so that one cell cannot hold both. */
export function hasTextConflict(base: Cell | undefined, ours: Cell, theirs: Cell): boolean {
  const pictures = (name: string): unknown[] =>
    [base, ours, theirs].map((cell) => attachmentsOf(cell)[name]);
  return (
    isConflict(base?.source, ours.source, theirs.source) ||
    Object.keys(attachmentsOf(ours)).some((name) => {
      const [before, mine, other] = pictures(name);
      return other !== undefined && isConflict(before, mine, other);
    })
  );
}

/**
 * The result that the merged cell shows, with the fields that describe it, such as its controls.
 * It is outdated if it was made from other text or settings than the merged cell has.
 */
function mergeResult(
  base: Cell | undefined,
  ours: Cell,
  theirs: Cell,
  source: string,
): { result: Result; fields: Metadata; isOutdated: boolean } {
  const baseFields = base === undefined ? {} : ownFields(base);
  const sidesWithNew = (part: (cell: Cell | undefined) => unknown): Cell[] =>
    [ours, theirs].filter((cell) => !dequal(part(cell), part(base)));
  const runners = sidesWithNew(runOf);
  const makers = runners.length > 0 ? runners : sidesWithNew(resultOf);
  if (makers.length === 0) {
    const fields = mergeRecord(baseFields, ownFields(ours), ownFields(theirs));
    return { result: resultOf(ours), fields, isOutdated: false };
  }
  // Of two new results, outputs beat none, and then those of the present text beat the others.
  const rank = (cell: Cell): number =>
    (resultOf(cell).outputs.length > 0 ? 2 : 0) + (cell.source === source ? 1 : 0);
  const [maker] = makers.toSorted((a, b) => rank(b) - rank(a));
  const other = maker === ours ? theirs : ours;
  const fields = makers.includes(other)
    ? ownFields(maker)
    : mergeRecord(baseFields, ownFields(maker), ownFields(other));
  const isOutdated = maker.source !== source || !dequal(fields, ownFields(maker));
  return { result: resultOf(maker), fields, isOutdated };
}

/**
 * Merges a cell's text, type, metadata and result, each apart. A side that lacks the cell has
 * deleted it, or never had it. A deletion gives way to new text, and to nothing else.
 */
export function mergeCell(
  base: Cell | undefined,
  ours: Cell | undefined,
  theirs: Cell | undefined,
): Cell | undefined {
  if (ours === undefined || theirs === undefined) {
    const cell = (ours ?? theirs)!;
    return base === undefined || hasNewText(base, cell) ? cell : undefined;
  }
  if (dequal(theirs, base) || dequal(theirs, ours)) return ours;

  const source = mergeValue(base?.source, ours.source, theirs.source);
  const type = mergeValue(base?.cell_type, ours.cell_type, theirs.cell_type);
  const attachments = mergeRecord(attachmentsOf(base), attachmentsOf(ours), attachmentsOf(theirs));
  const metadata = mergeRecord(base?.metadata ?? {}, ours.metadata, theirs.metadata);
  const text = { id: ours.id, source, ...(Object.keys(attachments).length > 0 && { attachments }) };
  if (type !== "code") return { ...text, cell_type: type, metadata };

  const { result, fields, isOutdated } = mergeResult(base, ours, theirs, source);
  const bare = { ...text, cell_type: type, metadata: { ...metadata, halfstep: {} }, ...result };
  const cell = withOwnFields(bare, fields);
  return isOutdated ? markStale(cell) : cell;
}
