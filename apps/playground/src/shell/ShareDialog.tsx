import { withoutOutputs } from "@halfstep/kernel/notebook";
import { CheckIcon, CopyIcon, DownloadIcon } from "lucide-react";
import { useEffect, useState } from "react";
import type { ReactNode } from "react";
import { formatCount } from "../format.ts";
import { messageOf } from "../session/state.ts";
import type { Work } from "../storage/library.ts";
import { ownFields, withOwnFields } from "../storage/own-metadata.ts";
import { shareLink } from "../storage/share.ts";
import type { OpenNotebook } from "../workspace/open-notebook.ts";
import { quoteNames } from "../workspace/wording.ts";
import { Choice } from "./Choice.tsx";
import { Dialog } from "./Dialog.tsx";
import { EmbedCode } from "./EmbedCode.tsx";

/** Browsers take far longer links, but chat and mail programs may cut them. */
const LONG_LINK = 16_000;

const isOnThisComputer = (): boolean =>
  /^(localhost|127\.0\.0\.1|\[::1\])$/.test(location.hostname);

/** The link for one choice of outputs, or why there is none. */
interface Packed {
  withOutputs: boolean;
  link?: string;
  problem?: string;
}

async function pack({ work }: OpenNotebook, withOutputs: boolean): Promise<Packed> {
  const cells = withOutputs ? work.cells : work.cells.map(withoutOutputs);
  const metadata = { ...work.metadata, title: work.title };
  const notebook = withOwnFields({ metadata, cells }, { files: undefined });
  try {
    return { withOutputs, link: await shareLink(notebook, location.href) };
  } catch (error) {
    return { withOutputs, problem: messageOf(error) };
  }
}

/** A notebook that the command has opened keeps the data of a download in its metadata. */
function dataFilesOf(work: Work): { name: string }[] {
  const packed = Object.keys(ownFields(work).files ?? {}).map((name) => ({ name }));
  return [...work.files, ...packed];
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
  const [packed, setPacked] = useState<Packed>();
  const [copied, setCopied] = useState<string>();
  const { link, problem } = packed ?? {};
  const files = dataFilesOf(open.work);
  const isCopied = copied === link && packed?.withOutputs === withOutputs;
  const copyLink = async (text: string): Promise<void> => setCopied((await copy(text)) ? text : "");

  useEffect(() => {
    let isCurrent = true;
    void pack(open, withOutputs).then((made) => {
      if (!isCurrent) return;
      setPacked(made);
      if (made.link !== undefined) void copyLink(made.link);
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
      {files.length > 0 && (
        <p>
          Its data files are not in the link: {quoteNames(files)}. Send them along, or send the
          downloaded notebook, which holds them.
        </p>
      )}
      {problem !== undefined && (
        <p role="alert">
          {problem} {packed?.withOutputs ? "Leave out the outputs" : "Remove its large pictures"},
          or send the notebook as a file.
        </p>
      )}
      {(problem !== undefined || files.length > 0) && (
        <p>
          <button className="button outlined" onClick={() => void open.download()}>
            <DownloadIcon />
            Download the notebook
          </button>
        </p>
      )}
      {link !== undefined && (
        <div className="link-row">
          <input
            aria-label="Link"
            readOnly
            value={link}
            onFocus={({ target }) => target.select()}
          />
          <button className="button primary" onClick={() => void copyLink(link)}>
            {isCopied ? <CheckIcon /> : <CopyIcon />}
            {isCopied ? "Copied" : "Copy"}
          </button>
        </div>
      )}
      {copied === "" && link !== undefined && (
        <p className="quiet">
          The browser did not let the page copy it. Press Copy, or select the text.
        </p>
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
