import { useImperativeHandle, useLayoutEffect, useRef } from "react";
import type { CSSProperties, KeyboardEvent, ReactNode, Ref } from "react";
import { highlightInto } from "../markup/highlight.ts";
import { paced } from "../markup/paced.ts";
import { keyName } from "../session/commands.ts";
import type { EditorEvents, EditorHandle, Highlights } from "./editor.ts";

interface Props extends EditorEvents {
  ref: Ref<EditorHandle>;
  label: string;
  source: string;
  onChange: (source: string) => void;
  /** Prose has none, and wraps. */
  language: string | undefined;
  highlights: Highlights;
}

function markMatches(source: string, { matches, current }: Highlights): ReactNode[] {
  return matches.flatMap((match, index) => [
    source.slice(matches[index - 1]?.end ?? 0, match.start),
    <mark key={index} className={match === current ? "match current" : "match"}>
      {source.slice(match.start, match.end)}
    </mark>,
    // The rest of the last line decides where it wraps.
    index === matches.length - 1 && source.slice(match.end),
  ]);
}

/** A text area over its own coloured text: light enough for hundreds of cells, and good on phones. */
export function PlainEditor({ ref, ...props }: Props): ReactNode {
  const { label, source, language, highlights, onChange, onLeave } = props;
  const frame = useRef<HTMLDivElement>(null);
  const input = useRef<HTMLTextAreaElement>(null);
  const backdrop = useRef<HTMLPreElement>(null);

  useImperativeHandle(ref, () => ({
    hasFocus: () => input.current!.matches(":focus"),
    selection: () => [input.current!.selectionStart, input.current!.selectionEnd],
    focus(selection) {
      if (selection !== undefined) input.current!.setSelectionRange(...selection);
      input.current!.focus();
    },
    reveal() {
      const mark = frame.current!.querySelector<HTMLElement>(".match.current");
      if (mark === null) return;
      const { clientWidth } = input.current!;
      const isHidden = mark.offsetLeft + mark.offsetWidth > clientWidth;
      input.current!.scrollLeft = isHidden ? mark.offsetLeft - clientWidth / 2 : 0;
      mark.scrollIntoView({ block: "nearest" });
    },
  }));

  useLayoutEffect(() => {
    const element = backdrop.current!;
    // Without the extra line end, an empty last line would take no room.
    const text = `${source}\n`;
    return paced(
      () => highlightInto(element, text, language ?? ""),
      () => element.replaceChildren(text),
    );
  }, [source, language]);

  function onKeyDown(event: KeyboardEvent<HTMLTextAreaElement>): void {
    if (event.nativeEvent.isComposing) return;
    const { selectionStart: start, selectionEnd: end } = event.currentTarget;
    const before = source.slice(0, start);
    const after = source.slice(end);
    const isAtEdge = (rest: string): boolean =>
      start === end && (language === undefined ? rest === "" : !rest.includes("\n"));
    const key = keyName(event);
    // Unlike setting the value, this leaves the caret after the text.
    const type = (text: string): void => void document.execCommand("insertText", false, text);
    if (key === "ArrowUp" && isAtEdge(before)) onLeave(-1);
    else if (key === "ArrowDown" && isAtEdge(after)) onLeave(1);
    else if (key === "Tab" && start === end) type("  ");
    else return;
    event.preventDefault();
  }

  return (
    <div
      ref={frame}
      className={`plain-editor ${language === undefined ? "wrapping" : ""}`}
      style={{ "--lines": source.split("\n").length } as CSSProperties}
    >
      {highlights.matches.length > 0 && (
        <pre className="matches" aria-hidden>
          {markMatches(source, highlights)}
        </pre>
      )}
      <pre ref={backdrop} aria-hidden />
      <textarea
        ref={input}
        aria-label={label}
        tabIndex={-1}
        value={source}
        wrap={language === undefined ? "soft" : "off"}
        spellCheck={language === undefined}
        autoCapitalize="off"
        autoCorrect="off"
        onChange={({ target }) => onChange(target.value)}
        onKeyDown={onKeyDown}
        onScroll={({ currentTarget }) => {
          frame.current!.style.setProperty("--scrolled", `${currentTarget.scrollLeft}px`);
        }}
      />
    </div>
  );
}
