import type { ReactNode } from "react";
import { useSessionState } from "../session/context.ts";

const WORDS = { starting: "Starting", idle: "Idle", busy: "Busy", dead: "Stopped" };

export function KernelStatus(): ReactNode {
  const status = useSessionState((state) => state.status);
  return (
    <span role="status" aria-label="Kernel status" className={`kernel-status ${status}`}>
      {WORDS[status]}
    </span>
  );
}
