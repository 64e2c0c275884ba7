import { useContext, useId, useMemo, useRef, useState } from "react";
import type { FocusEvent, KeyboardEvent, ReactNode } from "react";
import { toCsv } from "../data/csv.ts";
import { pictureOf, titleOf, type Sheet } from "../data/kind.ts";
import { toPng } from "../figure/png.ts";
import { download, themeOf } from "./download.ts";
import { ShownContext } from "./view-definition.ts";

interface FrameProps {
  /** Names the view, and its files, when it has no title. */
  name: string;
  /** Goes under the title, or in its place. */
  lead?: ReactNode;
  children: ReactNode;
}

interface Format {
  label: string;
  extension: string;
  /** `inside` is an element of the view, which tells the theme. */
  make: (inside: Element) => Blob | Promise<Blob>;
}

function csvFormat(label: string, sheet: () => Sheet): Format {
  // The byte-order mark tells Excel that the text is UTF-8.
  const make = (): Blob => new Blob(["\uFEFF", toCsv(sheet())], { type: "text/csv" });
  return { label, extension: "csv", make };
}

/** What every view has: a title, a text alternative, and export. */
export function Frame(props: FrameProps): ReactNode {
  const { kind, data, state, width } = useContext(ShownContext)!;
  const title = titleOf(kind, data);
  const text = useMemo(() => kind.text(data, state), [kind, data, state]);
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

  const svgOf = (inside: Element): string => pictureOf(kind, data, state, width, themeOf(inside));
  const wholeSheet = kind.wholeSheet?.(data, state);
  const formats: Format[] = [
    {
      label: "SVG",
      extension: "svg",
      make: (inside) => new Blob([svgOf(inside)], { type: "image/svg+xml" }),
    },
    { label: "PNG", extension: "png", make: (inside) => toPng(svgOf(inside)) },
    csvFormat("CSV", () => kind.sheet(data, state)),
    ...(wholeSheet ? [csvFormat("All data", wholeSheet)] : []),
  ];

  async function save({ extension, make }: Format, inside: Element): Promise<void> {
    setFailure("");
    close();
    try {
      download(await make(inside), name, extension);
    } catch (error) {
      setFailure(
        `The ${extension.toUpperCase()} file could not be made: ${(error as Error).message}`,
      );
    }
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
              {formats.map((format) => (
                <button
                  key={format.label}
                  type="button"
                  onClick={(event) => void save(format, event.currentTarget)}
                >
                  {format.label}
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
