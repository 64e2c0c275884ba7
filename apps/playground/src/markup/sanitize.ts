// The sanitising policy, applied to the DOM.
import { ALLOWED_ATTRIBUTES, ALLOWED_TAGS, attachmentAddress } from "@halfstep/export/shared";
import { INPUT_ATTRIBUTES, safeValue, TAGS_DROPPED_WHOLE } from "@halfstep/export/shared";
import { imageAddress, TAGS_NEEDING_A_PICTURE } from "@halfstep/export/shared";
import type { MimeBundle } from "@halfstep/kernel";
import DOMPurify from "dompurify";

export interface SanitizeOptions {
  /** Lets pictures load from addresses. Otherwise a cell could send data out in a picture's URL. */
  allowNetwork: boolean;
  attachments?: Record<string, MimeBundle>;
  baseUrl?: string;
  readPicture?: (address: string) => string | undefined;
}

const CONFIG = {
  ALLOWED_TAGS,
  ALLOWED_ATTR: ALLOWED_ATTRIBUTES,
  FORBID_CONTENTS: TAGS_DROPPED_WHOLE,
  ALLOW_ARIA_ATTR: false,
  ALLOW_DATA_ATTR: false,
  // `safeValue` checks it, and lets `attachment:` through.
  ADD_URI_SAFE_ATTR: ["src"],
  RETURN_DOM_FRAGMENT: true as const,
};

/** Within the notebook, or to another lesson. */
const LOCAL_LINK = /^(#|\?lesson=[\w-]+$)/;

function pictureAddress(address: string, options: SanitizeOptions): string | undefined {
  if (address.startsWith("attachment:")) return attachmentAddress(address, options.attachments);
  const isWeb = /^https?:/i.test(address) || !address.includes(":");
  const url = URL.canParse(address, options.baseUrl)
    ? new URL(address, options.baseUrl).href
    : address;
  return options.readPicture?.(address) ?? (options.allowNetwork && isWeb ? url : undefined);
}

function setAttributes(element: Element, attributes: Record<string, string>): void {
  for (const [name, value] of Object.entries(attributes)) element.setAttribute(name, value);
}

function confine(element: Element, options: SanitizeOptions): void {
  const tag = element.localName;
  for (const { name, value } of Array.from(element.attributes)) {
    const safe = safeValue(tag, name, value, (address) => pictureAddress(address, options));
    if (safe === undefined) element.removeAttribute(name);
    else if (safe !== value) element.setAttribute(name, safe);
    else if (tag === "a" && name.endsWith("href") && !LOCAL_LINK.test(value)) {
      setAttributes(element, { target: "_blank", rel: "noopener noreferrer" });
    }
  }
  if (tag === "img" && !element.hasAttribute("src")) {
    const note = element.ownerDocument.createElement("span");
    note.className = "withheld";
    note.textContent = element.getAttribute("alt") || "Picture";
    if (!options.allowNetwork) note.title = 'Pictures from the web need "Allow network".';
    if (options.readPicture) note.title += ' Those beside the notebook need "Allow this folder".';
    element.replaceWith(note);
  }
  if (tag === "input") setAttributes(element, INPUT_ATTRIBUTES);
}

function withDrawingsAsPictures(html: string): string {
  if (!/<svg/i.test(html)) return html;
  const { body } = new DOMParser().parseFromString(`<!doctype html><body>${html}`, "text/html");
  for (const drawing of body.querySelectorAll("svg:not(svg svg)")) {
    if (drawing.querySelector(TAGS_NEEDING_A_PICTURE.join()) === null) continue;
    const picture = body.ownerDocument.createElement("img");
    const svg = new XMLSerializer().serializeToString(drawing);
    picture.setAttribute("src", imageAddress({ "image/svg+xml": svg })!);
    drawing.replaceWith(picture);
  }
  return body.innerHTML;
}

/** Untrusted HTML as nodes that run no script and fetch nothing unasked. */
export function sanitize(html: string, options: SanitizeOptions): DocumentFragment {
  // The fragment belongs to an inert document, so nothing loads until it joins the page.
  const fragment = DOMPurify.sanitize(withDrawingsAsPictures(html), CONFIG);
  for (const element of fragment.querySelectorAll("*")) confine(element, options);
  return fragment;
}
