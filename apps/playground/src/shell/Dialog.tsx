import { XIcon } from "lucide-react";
import { useId, useLayoutEffect, useRef } from "react";
import type { ReactNode } from "react";
import { IconButton } from "../cells/IconButton.tsx";

interface Props {
  title: string;
  className?: string;
  onClose: () => void;
  children: ReactNode;
}

export function Dialog({ title, className = "", onClose, children }: Props): ReactNode {
  const dialog = useRef<HTMLDialogElement>(null);
  const titleId = useId();
  useLayoutEffect(() => {
    const element = dialog.current!;
    element.showModal();
    // The contents fill the dialog, so a press on the element itself is one on its backdrop.
    element.onpointerdown = ({ target }) => target === element && element.close();
  }, []);
  return (
    <dialog ref={dialog} className={className} aria-labelledby={titleId} onClose={onClose}>
      <div className="sheet">
        <div className="sheet-head">
          <h2 id={titleId}>{title}</h2>
          <IconButton icon={XIcon} label="Close" onClick={() => dialog.current!.close()} />
        </div>
        {children}
      </div>
    </dialog>
  );
}
