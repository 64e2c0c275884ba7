import { useRef } from "react";
import type { ReactNode } from "react";

interface Props {
  accept?: string;
  onPick: (files: File[]) => void;
  children: ReactNode;
}

export function FileButton({ accept, onPick, children }: Props): ReactNode {
  const input = useRef<HTMLInputElement>(null);
  return (
    <>
      <button className="button outlined" onClick={() => input.current!.click()}>
        {children}
      </button>
      <input
        ref={input}
        type="file"
        hidden
        accept={accept}
        multiple
        onChange={({ target }) => {
          const files = [...target.files!];
          // Otherwise picking the same file again would be no change.
          target.value = "";
          if (files.length > 0) onPick(files);
        }}
      />
    </>
  );
}
