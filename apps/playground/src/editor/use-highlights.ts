import { useMemo } from "react";
import { useStore } from "zustand";
import { useShallow } from "zustand/react/shallow";
import { useSession } from "../session/context.ts";
import type { Highlights } from "./editor.ts";

/** What the search has found in a cell. */
export function useHighlights(id: string): Highlights {
  const { store } = useSession().search;
  const matches = useStore(
    store,
    useShallow((state) => state.matches.filter((match) => match.id === id)),
  );
  const current = useStore(store, (state) =>
    state.current?.id === id ? state.current : undefined,
  );
  return useMemo(() => ({ matches, current }), [matches, current]);
}
