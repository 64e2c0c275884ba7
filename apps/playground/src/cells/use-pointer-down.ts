import { useSyncExternalStore } from "react";

let isDown = false;
const listeners = new Set<() => void>();

function set(value: boolean): void {
  isDown = value;
  for (const listener of listeners) listener();
}

const press = (): void => set(true);
// The click comes after the release, and must still find its target.
const release = (): void => void setTimeout(() => set(false));

function subscribe(listener: () => void): () => void {
  addEventListener("pointerdown", press, true);
  for (const type of ["pointerup", "pointercancel", "keydown"])
    addEventListener(type, release, true);
  listeners.add(listener);
  return () => listeners.delete(listener);
}

/** Whether a click or a drag is under way. Replacing what is under the pointer would spoil it. */
export function usePointerDown(matters: boolean): boolean {
  return useSyncExternalStore(subscribe, () => matters && isDown);
}
