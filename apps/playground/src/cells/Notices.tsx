import { InfoIcon, TriangleAlertIcon, XIcon } from "lucide-react";
import type { ReactNode } from "react";
import { useSession, useSessionState } from "../session/context.ts";
import { dismiss } from "../session/state.ts";
import { IconButton } from "./IconButton.tsx";
import { ignoreRepeatedClick } from "./repeated-click.ts";

export function Notices(): ReactNode {
  const { store } = useSession();
  const notices = useSessionState((state) => state.notices);
  return (
    <section
      className="notices"
      aria-label="Notices"
      aria-live="polite"
      onClickCapture={ignoreRepeatedClick}
    >
      {notices.map(({ id, tone, text, actions }) => (
        <div key={id} role={tone === "problem" ? "alert" : "note"} className={`notice ${tone}`}>
          {tone === "problem" ? <TriangleAlertIcon /> : <InfoIcon />}
          <div>
            <p>{text}</p>
            {actions?.map(({ label, run }) => (
              <button key={label} className="button outlined" onClick={run}>
                {label}
              </button>
            ))}
          </div>
          <IconButton icon={XIcon} label="Dismiss" onClick={() => dismiss(store, id)} />
        </div>
      ))}
    </section>
  );
}
