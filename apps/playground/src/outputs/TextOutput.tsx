import { abridge, applyReturns } from "@halfstep/export/shared";
import Anser from "anser";
import { useLayoutEffect, useRef, useState } from "react";
import type { ReactNode } from "react";
import { formatCount } from "../format.ts";

function coloured(text: string): ReactNode {
  if (!text.includes("\u001b")) return text;
  return Anser.ansiToJson(text, { use_classes: true, remove_empty: true }).map((part, index) => (
    <span key={index} className={part.fg?.replace("bright-", "")}>
      {part.content}
    </span>
  ));
}

/** Console text. A long one scrolls, and follows its end as it grows unless the reader has left it. */
export function TextOutput({ text, tone = "" }: { text: string; tone?: string }): ReactNode {
  const [isWhole, setWhole] = useState(false);
  const box = useRef<HTMLPreElement>(null);
  const lengths = useRef({ first: text.length, following: true });
  const shown = applyReturns(text).replace(/\n$/, "");
  const { start, omitted, end } = isWhole ? { start: shown, omitted: 0, end: "" } : abridge(shown);
  const mayScroll = start.length > 400 || start.split("\n").length > 20;

  useLayoutEffect(() => {
    const { first, following } = lengths.current;
    if (mayScroll && following && text.length !== first) box.current!.scrollTop = 1e9;
  }, [text, mayScroll]);

  return (
    <pre
      ref={box}
      className={`text ${tone}`}
      tabIndex={mayScroll ? 0 : undefined}
      onScroll={({ currentTarget: { scrollHeight, scrollTop, clientHeight } }) => {
        lengths.current.following = scrollHeight - scrollTop - clientHeight < 24;
      }}
    >
      {coloured(start)}
      {omitted > 0 && (
        <button className="button more" onClick={() => setWhole(true)}>
          Show {formatCount(omitted)} more characters
        </button>
      )}
      {coloured(end)}
    </pre>
  );
}
