import type { VariableInfo } from "@halfstep/kernel";
import { PaperclipIcon, XIcon } from "lucide-react";
import { useEffect, useState } from "react";
import type { ReactNode } from "react";
import { useStore } from "zustand";
import { IconButton } from "../cells/IconButton.tsx";
import { ignoreRepeatedClick } from "../cells/repeated-click.ts";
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
  const isRunning = useSessionState((state) => state.runningId !== undefined);
  const [known, setKnown] = useState<{ runs: unknown; variables: VariableInfo[] }>();
  useEffect(() => {
    if (!isIdle) return undefined;
    let isCurrent = true;
    // A kernel that ends before it answers has no variables.
    const asking = runner
      .connect()
      .variables()
      .catch(() => []);
    void asking.then((variables) => isCurrent && setKnown({ runs, variables }));
    return () => void (isCurrent = false);
  }, [runner, runs, isIdle]);
  // A restart empties the runs, and the list must not outlive its kernel.
  if (runs.size === 0 && known !== undefined && known.runs !== runs) setKnown(undefined);
  const variables = known?.variables ?? [];
  function note(): string | undefined {
    const hasAny = variables.length > 0;
    if (isRunning && hasAny) return "A cell is running. These are the values from before it began.";
    if (isRunning) return "A cell is running. Its variables show here when it ends.";
    if (hasAny) return undefined;
    if (runs.size === 0) return "Run a cell to see what it declares.";
    return known?.runs === runs ? "The cells have declared nothing." : "Reading the variables…";
  }
  return (
    <>
      <p className="variables-note quiet">{note()}</p>
      {variables.length > 0 && (
        <ul className="variables">
          {variables.map((variable) => (
            <Variable key={variable.name} variable={variable} />
          ))}
        </ul>
      )}
    </>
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
      <ul className="files" onClickCapture={ignoreRepeatedClick}>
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
