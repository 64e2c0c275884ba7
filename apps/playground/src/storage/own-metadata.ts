// Halfstep's own fields of a notebook or a cell lie under `halfstep` in its metadata.
import { isRecord } from "@halfstep/kernel/notebook";
import type { Metadata } from "@halfstep/kernel/notebook";

interface HasMetadata {
  metadata: Metadata;
}

export function ownFields({ metadata: { halfstep } }: HasMetadata): Metadata {
  return isRecord(halfstep) ? halfstep : {};
}

/** `undefined` removes a field, and nothing is left of `halfstep` once it has none. */
export function withOwnFields<Owner extends HasMetadata>(owner: Owner, fields: Metadata): Owner {
  const { halfstep: _replaced, ...metadata } = owner.metadata;
  const all = Object.entries({ ...ownFields(owner), ...fields });
  const kept = all.filter(([, value]) => value !== undefined);
  if (kept.length > 0) metadata.halfstep = Object.fromEntries(kept);
  return { ...owner, metadata };
}
