import { CheckIcon, CopyIcon } from "lucide-react";
import { useState } from "react";
import type { ReactNode } from "react";
import { Choice } from "./Choice.tsx";
import { elementSnippet, frameSnippet } from "./embed-snippet.ts";
import type { EmbedAttributes } from "./embed-snippet.ts";
import "../styles/embed-code.css";

/** Each switch sets its attribute to this value. */
const SWITCHES = [
  { name: "autorun", value: true, label: "Autorun" },
  { name: "hide-code", value: true, label: "Hide code" },
  { name: "readonly", value: true, label: "Read-only" },
  { name: "allow-network", value: true, label: "Allow network" },
  { name: "backend", value: "webgpu", label: "WebGPU back end" },
  { name: "loading", value: "lazy", label: "Lazy loading" },
] as const;

interface Props {
  link: string;
  title: string;
  copied: string | undefined;
  onCopy: (text: string) => void;
}

export function EmbedCode({ link, title, copied, onCopy }: Props): ReactNode {
  const [isFrame, setFrame] = useState(false);
  const [attributes, setAttributes] = useState<EmbedAttributes>({});
  const change = (changed: EmbedAttributes): void => setAttributes({ ...attributes, ...changed });
  const snippet = (isFrame ? frameSnippet : elementSnippet)({ link, title, attributes });
  return (
    <>
      <h3>Embed it in a page</h3>
      <div className="link-row">
        <textarea
          aria-label="Embed code"
          readOnly
          rows={2}
          wrap="off"
          value={snippet}
          onFocus={({ target }) => target.select()}
        />
        <button className="button outlined" onClick={() => onCopy(snippet)}>
          {copied === snippet ? <CheckIcon /> : <CopyIcon />}
          {copied === snippet ? "Code copied" : "Copy code"}
        </button>
      </div>
      <fieldset className="embed-options" aria-label="Options of the widget">
        {SWITCHES.map(({ name, value, label }) => (
          <Choice
            key={name}
            label={label}
            isOn={attributes[name] !== undefined}
            onChange={(isOn) => change({ [name]: isOn ? value : undefined })}
          />
        ))}
        <label className="choice">
          Theme
          <select onChange={({ target }) => change({ theme: target.value || undefined })}>
            <option value="">As the page</option>
            <option value="light">Light</option>
            <option value="dark">Dark</option>
            <option value="system">System</option>
          </select>
        </label>
      </fieldset>
      <Choice label="For a site that allows no scripts" isOn={isFrame} onChange={setFrame} />
      <p className="quiet">
        <a href="article.html" target="_blank">
          This article
        </a>{" "}
        is made that way.
      </p>
    </>
  );
}
