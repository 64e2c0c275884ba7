import { withoutOutputs } from "@halfstep/kernel/notebook";
import type { Cell } from "@halfstep/kernel/notebook";
import { CheckIcon, CopyIcon } from "lucide-react";
import { useEffect, useState } from "react";
import type { ReactNode } from "react";
import { formatCount } from "../format.ts";
import { packNotebook } from "../storage/share.ts";
import type { OpenNotebook } from "../workspace/open-notebook.ts";
import { addressOf } from "../workspace/places.ts";
import { Choice } from "./Choice.tsx";
import { Dialog } from "./Dialog.tsx";
import { EmbedCode } from "./EmbedCode.tsx";

/** Browsers take far longer links, but chat and mail programs may cut them. */
const LONG_LINK = 16_000;

const isOnThisComputer = (): boolean =>
  /^(localhost|127\.0\.0\.1|\[::1\])$/.test(location.hostname);

async function linkTo({ work }: OpenNotebook, withOutputs: boolean): Promise<string> {
  const cells: readonly Cell[] = withOutputs ? work.cells : work.cells.map(withoutOutputs);
  const value = await packNotebook({ metadata: { ...work.metadata, title: work.title }, cells });
  return addressOf({ kind: "share", value }, location.href);
}

async function copy(text: string): Promise<boolean> {
  try {
    await navigator.clipboard.writeText(text);
    return true;
  } catch {
    return false;
  }
}

export function ShareDialog({
  open,
  onClose,
}: {
  open: OpenNotebook;
  onClose: () => void;
}): ReactNode {
  const [withOutputs, setWithOutputs] = useState(false);
  const [link, setLink] = useState<string>();
  const [copied, setCopied] = useState<string>();
  const copyLink = async (text: string): Promise<void> => setCopied((await copy(text)) ? text : "");

  useEffect(() => {
    let isCurrent = true;
    void linkTo(open, withOutputs).then((made) => {
      if (!isCurrent) return;
      setLink(made);
      void copyLink(made);
    });
    return () => void (isCurrent = false);
  }, [open, withOutputs]);

  return (
    <Dialog title="Link to this notebook" className="share" onClose={onClose}>
      <p>
        The notebook is packed into the link itself, and nothing is uploaded. It does not run until
        its reader asks.
      </p>
      {isOnThisComputer() && (
        <p>
          This address opens only on your computer. For others, download the notebook from the More
          menu.
        </p>
      )}
      {open.work.files.length > 0 && <p>Its data files are not in the link. Send them along.</p>}
      {link !== undefined && (
        <div className="link-row">
          <input
            aria-label="Link"
            readOnly
            value={link}
            onFocus={({ target }) => target.select()}
          />
          <button className="button primary" onClick={() => void copyLink(link)}>
            {copied === link ? <CheckIcon /> : <CopyIcon />}
            {copied === link ? "Copied" : "Copy"}
          </button>
        </div>
      )}
      <Choice label="Include the outputs" isOn={withOutputs} onChange={setWithOutputs} />
      {link !== undefined && link.length > LONG_LINK && (
        <p className="quiet">
          This link has {formatCount(link.length)} characters, and some programs cut long links
          short. The downloaded file travels more safely.
        </p>
      )}
      {link !== undefined && (
        <EmbedCode
          link={link}
          title={open.work.title}
          copied={copied}
          onCopy={(text) => void copyLink(text)}
        />
      )}
    </Dialog>
  );
}
