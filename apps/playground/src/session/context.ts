import { createContext, use } from "react";
import { useStore } from "zustand";
import type { Session } from "./session.ts";
import type { SessionState } from "./state.ts";

/** Gives the cell components their notebook. A page may hold any number of them. */
export const SessionContext = createContext<Session | undefined>(undefined);

export const useSession = (): Session => use(SessionContext)!;

export function useSessionState<T>(select: (state: SessionState) => T): T {
  return useStore(useSession().store, select);
}
