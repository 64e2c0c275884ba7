import {
  use,
  useEffect,
  useEffectEvent,
  useImperativeHandle,
  useLayoutEffect,
  useRef,
  useState,
} from "react";
import type { KeyboardEvent, ReactNode, RefObject } from "react";
import { useStore } from "zustand";
import { usePointerDown } from "../cells/use-pointer-down.ts";
import { EDITOR_KEYS, keyName } from "../session/commands.ts";
import { useSession, useSessionState } from "../session/context.ts";
import type { Match } from "../session/matches.ts";
import { CaretContext } from "./editor.ts";
import type { EditorHandle } from "./editor.ts";
import { loadMonaco, useMonaco } from "./monaco-loader.ts";
import type { RichEditor } from "./monaco/rich-editor.ts";
import { PlainEditor } from "./PlainEditor.tsx";
import { useHighlights } from "./use-highlights.ts";

interface Props {
  id: string;
  label: string;
  source: string;
  /** Only "typescript" gets Monaco. Prose has none. */
  language: string | undefined;
}

/** Scrolling past a cell is no reason to build its editor. */
const DWELL_MS = 400;

function useDwelling(element: RefObject<Element | null>, enabled: boolean): boolean {
  const [isDwelling, setDwelling] = useState(false);
  useEffect(() => {
    if (!enabled) return undefined;
    let timer: ReturnType<typeof setTimeout>;
    const observer = new IntersectionObserver((entries) => {
      clearTimeout(timer);
      const { isIntersecting } = entries.at(-1)!;
      // The jitter gives each editor a task of its own.
      timer = setTimeout(() => setDwelling(isIntersecting), DWELL_MS * (1 + Math.random()));
    });
    observer.observe(element.current!);
    return () => {
      clearTimeout(timer);
      observer.disconnect();
    };
  }, [element, enabled]);
  return isDwelling;
}

/** A cell's editor: plain at first, and Monaco while the cell is in view or being edited. */
export function CellEditor({ id, label, source, language }: Props): ReactNode {
  const session = useSession();
  const frame = useRef<HTMLDivElement>(null);
  const host = useRef<HTMLDivElement>(null);
  const plain = useRef<EditorHandle>(null);
  const [rich, setRich] = useState<RichEditor>();
  const isCode = language === "typescript";
  const editors = useMonaco((state) => (isCode ? state.editors : undefined));
  const isEditing = useSessionState((state) => state.selectedId === id && state.mode === "edit");
  const request = useSessionState((state) => (isEditing ? state.focusRequest : undefined));
  const isDwelling = useDwelling(frame, editors !== undefined);
  // Swapping editors in the middle of a drag or of a composed character would break it off.
  const [isComposing, setComposing] = useState(false);
  const isDue = (isEditing || isDwelling) && !isComposing;
  const isHeld = usePointerDown(isDue && rich === undefined);
  const wantsRich = isDue && !isHeld;

  const onLeave = (direction: -1 | 1): void => session.editing.step(direction, "edit");
  const createRich = useEffectEvent(() => {
    const editor = editors!.createEditor(host.current!, { session, id, label, onLeave });
    if (plain.current?.hasFocus()) editor.focus(plain.current.selection());
    setRich(editor);
    return editor;
  });
  useLayoutEffect(() => {
    if (editors === undefined || !wantsRich) return undefined;
    const editor = createRich();
    return () => {
      editor.dispose();
      setRich(undefined);
    };
  }, [editors, wantsRich]);

  // While Monaco gives way to the plain editor, there is neither.
  const handle = (): EditorHandle | null => editors?.editorIn(host.current!) ?? plain.current;
  const takeFocus = useEffectEvent((caret: number | undefined) => {
    handle()?.focus(caret === undefined ? undefined : [caret, caret]);
  });
  useLayoutEffect(() => request && takeFocus(request.caret), [request]);
  useImperativeHandle(use(CaretContext), () => () => handle()!.selection()[0]);

  const highlights = useHighlights(id);
  useEffect(() => rich?.highlight(highlights), [rich, highlights]);
  const target = useStore(session.search.store, ({ target }) => target?.id === id && target);
  const reveal = useEffectEvent((match: Match) => handle()?.reveal(match));
  useEffect(() => {
    if (target) reveal(target);
  }, [target]);

  // The browser's own Undo, from a menu or a gesture, would know nothing of the other cells.
  useEffect(() => {
    const element = frame.current!;
    element.onbeforeinput = (event) => {
      if (!event.inputType.startsWith("history")) return;
      event.preventDefault();
      session.editing[event.inputType === "historyUndo" ? "undo" : "redo"]("word");
    };
  }, [session]);

  function onKeyDownCapture(event: KeyboardEvent): void {
    if (event.nativeEvent.isComposing) return;
    const isSplit = event.code === "Minus" && keyName(event).startsWith("Mod+Shift+");
    const command = EDITOR_KEYS.get(keyName(event));
    if (!isSplit && command === undefined) return;
    event.preventDefault();
    event.stopPropagation();
    if (isSplit) session.editing.split(handle()!.selection()[0]);
    else command!.run(session);
  }

  return (
    <div
      ref={frame}
      role="presentation"
      className="editor"
      onFocus={isCode ? loadMonaco : undefined}
      onCompositionStart={() => setComposing(rich === undefined)}
      onCompositionEnd={() => setComposing(false)}
      onKeyDownCapture={onKeyDownCapture}
      // Monaco keeps an Escape that closes one of its own popups.
      onKeyDown={({ key, nativeEvent }) => {
        if (key === "Escape" && !nativeEvent.isComposing) session.editing.select(id);
      }}
    >
      <div ref={host} />
      {rich === undefined && (
        <PlainEditor
          ref={plain}
          label={label}
          source={source}
          language={language}
          highlights={highlights}
          onLeave={onLeave}
          onChange={(text) => session.editing.setSource(id, text)}
        />
      )}
    </div>
  );
}
