import { create } from "zustand";
import { keepTrying } from "../loading/keep-trying.ts";

export type RichEditors = typeof import("./monaco/rich-editor.ts");

/** Holds Monaco once it has loaded. Until then, and if it never does, cells use plain editors. */
export const useMonaco = create<{ editors?: RichEditors }>(() => ({}));

let loading: Promise<unknown> | undefined;

export function loadMonaco(): void {
  // Monaco does not support touch keyboards.
  if (matchMedia("(hover: none) and (pointer: coarse)").matches) return;
  loading ??= keepTrying(() => import("./monaco/rich-editor.ts"))
    .then(async (editors) => {
      await editors.prepare();
      useMonaco.setState({ editors });
    })
    .catch((error: unknown) => console.warn("The full editor did not start.", error));
}
