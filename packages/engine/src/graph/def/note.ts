// What Halfstep adds to a node so that it gets the very same operation back. It is JSON in an
// attribute whose name starts with an underscore, which TensorFlow keeps and does not look at.
import { Tensor } from "../../core/tensor.ts";
import { UnimplementedError, ValueError } from "../../numeric/errors.ts";
import type { Attrs } from "./attr-value.ts";

export const NOTE_ATTR: string = "_halfstep";
/** What comes before the type of an op that TensorFlow cannot run as it stands. */
export const OWN_PREFIX: string = "Halfstep";
const VERSION = 1;

export interface Note {
  /** The op, its attributes and its inputs, where the node and its parts only spell it out. */
  type?: string;
  attrs?: unknown;
  inputs?: string[];
  /** The other nodes that were written for this one operation. */
  parts?: string[];
  /** Of the node and its parts. Once somebody has edited them, they count and the note does not. */
  digest?: number;
  trainable?: boolean;
  /** A variable from outside the graph needs no initializer: its first part holds its value. */
  outside?: "live" | "perSession" | "randomStream";
}

/** A node with its attributes as values. */
export interface PlainNode {
  name: string;
  op: string;
  input: string[];
  attrs: Attrs;
}

export function writeNote(note: Note): string {
  return JSON.stringify({ version: VERSION, ...note });
}

export function readNote(text: unknown): Note {
  let note: (Note & { version?: number }) | null = null;
  try {
    note = JSON.parse(text as string) as Note;
  } catch {
    // Refused below, as is JSON that is no note.
  }
  if (note?.version === VERSION) return note;
  if ((note?.version ?? 0) > VERSION) {
    throw new UnimplementedError("it was written by a later Halfstep. Update this one.");
  }
  throw new ValueError(`its attribute ${NOTE_ATTR} is missing or damaged. Export the graph again.`);
}

/** FNV-1a of what the nodes mean, so that it is the same in the JSON and the text form. */
export function digestOf(nodes: readonly PlainNode[]): number {
  const show = (value: unknown): unknown =>
    value instanceof Tensor
      ? [value.shape, JSON.stringify(Array.from(value.store().readSync(), String))]
      : value;
  let hash = 0x811c9dc5;
  for (const { name, op, input, attrs } of nodes) {
    const keys = Object.keys(attrs).filter((key) => key[0] !== "_");
    const text = JSON.stringify([
      name,
      op,
      input,
      keys.sort().map((key) => [key, show(attrs[key])]),
    ]);
    for (let i = 0; i < text.length; i++) hash = Math.imul(hash ^ text.charCodeAt(i), 0x01000193);
  }
  return hash >>> 0;
}
