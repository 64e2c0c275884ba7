/** The part of a training step that an op belongs to. */
export type Phase = "forward" | "backward" | "update";
