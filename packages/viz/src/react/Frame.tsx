import { useId, useRef, useState, type FocusEvent, type KeyboardEvent } from "react";
import type { ComponentType, ReactNode } from "react";
import { toCsv } from "../data/csv.ts";
import type { Kind, Sheet } from "../data/kind.ts";
import { toSvg, type Figure } from "../figure/figure.ts";
import { download, themeOf, toPng } from "./download.ts";

/** What `View` gives the component of each kind. */
export interface KindProps<Data> {
  data: Data;
  width: number;
  query?: (id: string, request: unknown) => Promise<unknown>;
  onRevealSource?: (place: { file: string; line: number }) => void;
}

export interface ViewDefinition<Data = unknown> {
  kind: Kind<unknown, Data>;
  KindView: ComponentType<KindProps<Data>>;
}

/** The default export of each folder's `*View.tsx`. */
export function viewOf<Data>(
  kind: Kind<unknown, Data>,
  KindView: ComponentType<KindProps<Data>>,
): ViewDefinition<Data> {
  return { kind, KindView };
}

interface FrameProps {
  title: string;
  /** Names the view, and its files, when it has no title. */
  name: string;
  /** Goes under the title, or in its place. */
  lead?: ReactNode;
  /** What is on show now, for export. */
  figure: () => Figure;
  sheet: () => Sheet;
  text: string;
  children: ReactNode;
}

const FORMATS = ["SVG", "PNG", "CSV"] as const;

/** What every view has: a title, a text alternative, and export. */
export function Frame(props: FrameProps): ReactNode {
  const { title, text } = props;
  const name = title || props.name;
  const [open, setOpen] = useState(false);
  const [textShown, setTextShown] = useState(false);
  const [failure, setFailure] = useState("");
  const opener = useRef<HTMLButtonElement>(null);
  const textId = useId();

  function close(): void {
    setOpen(false);
    opener.current?.focus();
  }

  async function fileOf(format: (typeof FORMATS)[number], inside: Element): Promise<Blob> {
    // The byte-order mark tells Excel that the text is UTF-8.
    if (format === "CSV") return new Blob(["\uFEFF", toCsv(props.sheet())], { type: "text/csv" });
    const svg = toSvg(props.figure(), title, text, themeOf(inside));
    return format === "SVG" ? new Blob([svg], { type: "image/svg+xml" }) : toPng(svg);
  }

  function save(format: (typeof FORMATS)[number], inside: Element): void {
    setFailure("");
    fileOf(format, inside).then(
      (file) => download(file, name, format.toLowerCase()),
      (error: Error) => setFailure(`The ${format} file could not be made: ${error.message}`),
    );
    close();
  }

  const dismissal = {
    onBlur(event: FocusEvent): void {
      if (!event.currentTarget.contains(event.relatedTarget)) setOpen(false);
    },
    onKeyDown(event: KeyboardEvent): void {
      if (event.key !== "Escape" || !open) return;
      event.stopPropagation();
      close();
    },
    // Safari does not focus a clicked button, so the menu would close before the click.
    onMouseDown: (event: { preventDefault(): void }) => open && event.preventDefault(),
  };

  return (
    <figure className="hsv" aria-label={name} aria-describedby={textId}>
      <div className="hsv-head">
        <div className="hsv-lead">
          {title && <div className="hsv-title">{title}</div>}
          {props.lead}
        </div>
        <div className="hsv-export" {...dismissal}>
          <button
            type="button"
            className="hsv-quiet"
            ref={opener}
            aria-expanded={open}
            onClick={() => setOpen(!open)}
          >
            Export
          </button>
          {open && (
            <div className="hsv-menu">
              {FORMATS.map((format) => (
                <button key={format} type="button" onClick={(e) => save(format, e.currentTarget)}>
                  {format}
                </button>
              ))}
              <button
                type="button"
                onClick={() => {
                  setTextShown(!textShown);
                  close();
                }}
              >
                {textShown ? "Hide text" : "As text"}
              </button>
            </div>
          )}
        </div>
      </div>
      {props.children}
      {failure && <p className="hsv-note hsv-alarm">{failure}</p>}
      <pre id={textId} className="hsv-text" hidden={!textShown}>
        {text}
      </pre>
    </figure>
  );
}
