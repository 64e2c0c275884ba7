import type { VariableInfo } from "@halfstep/kernel";
import { PaperclipIcon, XIcon } from "lucide-react";
import { useEffect, useState } from "react";
import type { ReactNode } from "react";
import { useStore } from "zustand";
import { IconButton } from "../cells/IconButton.tsx";
import { formatBytes, formatCount } from "../format.ts";
import { useSession, useSessionState } from "../session/context.ts";
import { FileButton } from "./FileButton.tsx";

function Variable({ variable }: { variable: VariableInfo }): ReactNode {
  const { name, type, dtype, shape, bytes, preview, nanCount, infinityCount } = variable;
  const facts = [
    dtype ?? type,
    shape && `[${shape.map((size) => size ?? "?").join(", ")}]`,
    bytes !== undefined && formatBytes(bytes),
  ];
  const flag = (count: number | undefined, what: string): ReactNode =>
    count ? <span className="flag">{`${formatCount(count)} ${what}`}</span> : null;
  return (
    <li>
      <div className="variable-head">
        <code>{name}</code>
        <span className="quiet">{facts.filter(Boolean).join(" · ")}</span>
      </div>
      <div className="preview" title={preview}>
        {preview}
      </div>
      {flag(nanCount, "NaN")}
      {flag(infinityCount, "Infinity")}
    </li>
  );
}

function Variables(): ReactNode {
  const { runner } = useSession();
  const runs = useSessionState((state) => state.runs);
  const isIdle = useSessionState((state) => state.status === "idle");
  const [variables, setVariables] = useState<VariableInfo[]>([]);
  useEffect(() => {
    if (!isIdle) return undefined;
    let isCurrent = true;
    // A kernel that ends before it answers has no variables.
    const asking = runner
      .connect()
      .variables()
      .catch(() => []);
    void asking.then((found) => isCurrent && setVariables(found));
    return () => void (isCurrent = false);
  }, [runner, runs, isIdle]);
  if (variables.length === 0) return <p className="quiet">Run a cell to see what it declares.</p>;
  return (
    <ul className="variables">
      {variables.map((variable) => (
        <Variable key={variable.name} variable={variable} />
      ))}
    </ul>
  );
}

function Files(): ReactNode {
  const session = useSession();
  const files = useStore(session.files);
  return (
    <>
      <p className="quiet">
        Drop files on the page, and cells can read them through <code>files</code>. They are saved
        with the notebook, and its download holds them. A link does not.
      </p>
      <ul className="files">
        {files.map(({ name, size }) => (
          <li key={name}>
            <code>{name}</code>
            <span className="quiet">{formatBytes(size)}</span>
            <IconButton
              icon={XIcon}
              label={`Remove ${name}`}
              onClick={() => session.removeFile(name)}
            />
          </li>
        ))}
      </ul>
      <FileButton onPick={(picked) => session.addFiles(picked)}>
        <PaperclipIcon />
        Add files
      </FileButton>
    </>
  );
}

export function Inspector({ onClose }: { onClose: () => void }): ReactNode {
  return (
    <aside className="inspector" aria-label="Variables and files">
      <div className="sheet-head">
        <h2>Variables</h2>
        <IconButton icon={XIcon} label="Close the panel" onClick={onClose} />
      </div>
      <Variables />
      <h2>Files</h2>
      <Files />
    </aside>
  );
}
