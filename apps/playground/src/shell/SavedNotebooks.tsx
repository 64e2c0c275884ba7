import { Trash2Icon } from "lucide-react";
import { useEffect, useState } from "react";
import type { ReactNode } from "react";
import { IconButton } from "../cells/IconButton.tsx";
import { ignoreRepeatedClick } from "../cells/repeated-click.ts";
import { DAYS_IN_TRASH } from "../storage/library.ts";
import type { Head } from "../storage/library.ts";
import { isPersistent } from "../storage/persistence.ts";
import type { Place } from "../workspace/places.ts";
import { causeOf } from "../workspace/wording.ts";
import type { Workspace } from "../workspace/workspace.ts";

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

/** A row stays where it is when its notebook is deleted, so that no other slides under the pointer. */
interface Row {
  head: Head;
  state: "saved" | "deleted" | "erased";
  /** It was deleted before the list was shown. */
  isInTrashList?: boolean;
  /** It was the open notebook when it was deleted. */
  wasOpen?: boolean;
}

interface Props {
  workspace: Workspace;
  link: (place: Place, isOpen: boolean, children: ReactNode) => ReactNode;
}

async function readRows({ open, library }: Workspace): Promise<Row[]> {
  await open?.flush();
  const saved = (await library.list()).map((head): Row => ({ head, state: "saved" }));
  const deleted = await library.listDeleted();
  return [
    ...saved,
    ...deleted.map((head): Row => ({ head, state: "deleted", isInTrashList: true })),
  ];
}

const focus = (button: HTMLElement | null): void => button?.focus();

/** The notebooks in this browser, and those that can still be restored. */
export function SavedNotebooks({ workspace, link }: Props): ReactNode {
  const [rows, setRows] = useState<Row[]>();
  const [failure, setFailure] = useState<string>();
  const [mayBeCleared, setMayBeCleared] = useState(false);
  /** The row whose button was pressed. That button is gone, so another takes the keyboard. */
  const [activeId, setActiveId] = useState<string>();

  useEffect(() => {
    void isPersistent().then((persistent) => setMayBeCleared(!persistent));
    readRows(workspace).then(setRows, (error: unknown) => setFailure(causeOf(error)));
  }, [workspace]);

  const change = (id: string, action: () => Promise<Row | undefined>): void =>
    void action().then(
      (changed) => {
        setRows((all) => all?.flatMap((row) => (row.head.id === id ? (changed ?? []) : row)));
        setActiveId(id);
      },
      (error: unknown) => setFailure(causeOf(error)),
    );
  const remove = ({ head }: Row): void =>
    change(head.id, async () => {
      const wasOpen = workspace.open?.id === head.id;
      await workspace.remove(head.id);
      return { head, state: "deleted", wasOpen };
    });
  const restore = ({ head: { id }, wasOpen }: Row): void =>
    change(id, async () => {
      await workspace.restore(id);
      const head = (await workspace.library.list()).find((each) => each.id === id);
      if (head === undefined) throw new Error("Another tab has deleted that notebook for good.");
      if (wasOpen) await workspace.go({ kind: "saved", value: id });
      return { head, state: "saved" };
    });
  const erase = (row: Row): void =>
    change(row.head.id, async () => {
      await workspace.library.erase(row.head.id);
      return { ...row, state: "erased" };
    });

  const show = (row: Row): ReactNode => {
    const { head, state, isInTrashList } = row;
    const { id, title } = head;
    const focusRef = id === activeId ? focus : undefined;
    if (state === "saved") {
      const when = <time className="quiet">{WHEN.format(head.savedAt)}</time>;
      return (
        <li key={id}>
          {link(
            { kind: "saved", value: id },
            workspace.open?.id === id,
            <>
              {title} {when}
            </>,
          )}
          <IconButton
            icon={Trash2Icon}
            label={`Delete ${title}`}
            ref={focusRef}
            onClick={() => remove(row)}
          />
        </li>
      );
    }
    const since = isInTrashList ? `Deleted ${WHEN.format(head.deletedAt)}` : "Deleted";
    return (
      <li key={`${id} ${state}`} className="deleted">
        <span id={`deleted-${id}`}>
          <s>{title}</s> <small>{state === "erased" ? "Deleted for good" : since}</small>
        </span>
        {state === "deleted" && (
          <>
            <button
              className="button"
              aria-describedby={`deleted-${id}`}
              onClick={() => erase(row)}
            >
              Delete for good
            </button>
            <button
              className="button outlined"
              aria-describedby={`deleted-${id}`}
              ref={focusRef}
              onClick={() => restore(row)}
            >
              {isInTrashList ? "Restore" : "Undo"}
            </button>
          </>
        )}
      </li>
    );
  };

  const listed = rows?.filter((row) => !row.isInTrashList);
  const trash = rows?.filter((row) => row.isInTrashList) ?? [];
  return (
    <div onClickCapture={ignoreRepeatedClick}>
      <h3>In this browser</h3>
      {failure !== undefined && <p role="alert">The browser's storage failed: {failure}</p>}
      {listed?.length === 0 && (
        <p className="quiet">Whatever you edit is saved here as you type.</p>
      )}
      <ul className="saved" aria-label="Saved notebooks">
        {listed?.map(show)}
      </ul>
      {mayBeCleared && Boolean(listed?.length) && (
        <p className="quiet small-print">
          The browser has not promised to keep these. Download what matters.
        </p>
      )}
      {trash.length > 0 && (
        <details open={trash.length <= 3}>
          <summary>Recently deleted</summary>
          <ul className="saved" aria-label="Recently deleted">
            {trash.map(show)}
          </ul>
          <p className="quiet small-print">Each is kept for {DAYS_IN_TRASH} days, with its data.</p>
        </details>
      )}
    </div>
  );
}
