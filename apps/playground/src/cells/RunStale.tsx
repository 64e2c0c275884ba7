import { RefreshCwIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useSession, useSessionState } from "../session/context.ts";
import { IconButton } from "./IconButton.tsx";

/** Shows while there are stale results and the kernel is idle. */
export function RunStale({ className = "" }: { className?: string }): ReactNode {
  const session = useSession();
  const isDue = useSessionState((state) => state.staleIds.size > 0 && state.status === "idle");
  return (
    isDue && (
      <IconButton
        icon={RefreshCwIcon}
        label="Run stale"
        labelled
        className={`stale ${className}`}
        onClick={() => void session.runStale()}
      />
    )
  );
}
