import { messageOf } from "../session/state.ts";

export const quoteNames = (things: readonly { name: string }[]): string =>
  things.map(({ name }) => JSON.stringify(name)).join(", ");

/** Why a write to the browser's storage failed. */
export function causeOf(error: unknown): string {
  const isFull = error instanceof Error && error.name === "QuotaExceededError";
  return isFull ? "This browser's storage is full." : messageOf(error);
}
