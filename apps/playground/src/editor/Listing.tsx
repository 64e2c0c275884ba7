import { useLayoutEffect, useRef } from "react";
import type { ReactNode } from "react";
import { highlightInto } from "../markup/highlight.ts";

interface Props {
  label: string;
  source: string;
  language?: string;
}

/** Code to read, where an editor would be. */
export function Listing({ label, source, language = "" }: Props): ReactNode {
  const element = useRef<HTMLPreElement>(null);
  useLayoutEffect(() => highlightInto(element.current!, source, language), [source, language]);
  return <pre ref={element} role="group" aria-label={label} className="listing" tabIndex={0} />;
}
