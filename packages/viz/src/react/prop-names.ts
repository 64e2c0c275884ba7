// An output may hold fields from a later version, and they are skipped. A prop is a request, so one
// that would be skipped is refused.
import { refuseUnknown } from "../data/names.ts";

/** The parts of a valibot schema that hold other schemas. */
interface Nesting {
  type: string;
  entries?: Record<string, Nesting>;
  item?: Nesting;
  value?: Nesting;
  wrapped?: Nesting;
}

/** What `tf.precision.diagnose` gives has more fields than its cards show. */
const PASSED_WHOLE = "findings";

/** Throws for a name that `schema` lacks, at any depth of `given`. */
export function checkNames(where: string, noun: string, schema: Nesting, given: unknown): void {
  const { entries, item = schema.value, wrapped } = schema;
  if (wrapped) return checkNames(where, noun, wrapped, given);
  if (typeof given !== "object" || given === null) return;
  if (entries) {
    const present = Object.entries(given).filter(([, value]) => value !== undefined);
    refuseUnknown(where, noun, Object.fromEntries(present), Object.keys(entries));
    for (const [name, value] of present) {
      if (name !== PASSED_WHOLE) checkNames(`${where}.${name}`, "field", entries[name], value);
    }
  } else if (item && (Array.isArray(given) || schema.type === "record")) {
    for (const [key, value] of Object.entries(given)) {
      checkNames(`${where}.${key}`, "field", item, value);
    }
  }
}
