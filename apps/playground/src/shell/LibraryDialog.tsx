import { FolderOpenIcon, PlusIcon, Trash2Icon } from "lucide-react";
import { useEffect, useState } from "react";
import type { MouseEvent, ReactNode } from "react";
import { useStore } from "zustand";
import { IconButton } from "../cells/IconButton.tsx";
import { messageOf } from "../session/state.ts";
import type { Head } from "../storage/library.ts";
import { addressOf } from "../workspace/places.ts";
import type { Place } from "../workspace/places.ts";
import type { Workspace } from "../workspace/workspace.ts";
import { Dialog } from "./Dialog.tsx";
import { FileButton } from "./FileButton.tsx";

const WHEN = new Intl.DateTimeFormat(undefined, { dateStyle: "medium", timeStyle: "short" });

interface Props {
  workspace: Workspace;
  onClose: () => void;
}

export function LibraryDialog({ workspace, onClose }: Props): ReactNode {
  const { lessons, open } = useStore(workspace.store);
  const [heads, setHeads] = useState<Head[]>();
  const [failure, setFailure] = useState<string>();
  const [doomed, setDoomed] = useState<string>();

  useEffect(() => {
    void Promise.resolve(workspace.open?.flush())
      .then(() => workspace.library.list())
      .then(setHeads, (error: unknown) => setFailure(messageOf(error)));
  }, [workspace]);

  const remove = (id: string): void =>
    void workspace.remove(id).then(
      () => setHeads((all) => all?.filter((head) => head.id !== id)),
      (error: unknown) => setFailure(messageOf(error)),
    );
  const leaveFor = (going: Promise<unknown>): void => {
    void going;
    onClose();
  };
  const link = (place: Place, isOpen: boolean, children: ReactNode): ReactNode => {
    const follow = (event: MouseEvent): void => {
      if (event.ctrlKey || event.metaKey || event.shiftKey) return;
      event.preventDefault();
      leaveFor(workspace.go(place));
    };
    return (
      <a href={addressOf(place, location.href)} aria-current={isOpen && "page"} onClick={follow}>
        {children}
      </a>
    );
  };

  return (
    <Dialog title="Notebooks" className="library" onClose={onClose}>
      <div className="library-actions">
        <button className="button outlined" onClick={() => leaveFor(workspace.create())}>
          <PlusIcon />
          New notebook
        </button>
        <FileButton accept=".ipynb" onPick={([file]) => leaveFor(workspace.import(file))}>
          <FolderOpenIcon />
          Open a file
        </FileButton>
      </div>
      <h3>Lessons</h3>
      <ol className="lessons">
        {lessons.map(({ slug, title, summary }) => (
          <li key={slug}>
            {link({ kind: "lesson", value: slug }, open?.lesson === slug && !open.id, title)}
            <p className="quiet">{summary}</p>
          </li>
        ))}
      </ol>
      <h3>In this browser</h3>
      {failure !== undefined && <p role="alert">The browser's storage failed: {failure}</p>}
      {heads?.length === 0 && <p className="quiet">Whatever you edit is saved here as you type.</p>}
      <ul className="saved" aria-label="Saved notebooks">
        {heads?.map(({ id, title, savedAt }) => (
          <li key={id}>
            {link(
              { kind: "saved", value: id },
              open?.id === id,
              <>
                {title} <time className="quiet">{WHEN.format(savedAt)}</time>
              </>,
            )}
            <IconButton
              icon={Trash2Icon}
              label={doomed === id ? "Delete for good" : `Delete ${title}`}
              labelled={doomed === id}
              className={doomed === id ? "danger" : ""}
              onClick={() => (doomed === id ? remove(id) : setDoomed(id))}
              onBlur={() => setDoomed(undefined)}
            />
          </li>
        ))}
      </ul>
    </Dialog>
  );
}
