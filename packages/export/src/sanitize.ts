// The sanitising policy, applied to a syntax tree.
import type { Element, Root } from "hast";
import { sanitize as prune, type Schema } from "hast-util-sanitize";
import { toHtml } from "hast-util-to-html";
import { h } from "hastscript";
import { find, html, svg } from "property-information";
import { imageAddress } from "./shared/images.ts";
import { ALLOWED_ATTRIBUTES, ALLOWED_TAGS, INPUT_ATTRIBUTES } from "./shared/policy.ts";
import {
  type Pictures,
  safeValue,
  TAGS_DROPPED_WHOLE,
  TAGS_NEEDING_A_PICTURE,
} from "./shared/policy.ts";
import { rewrite, textOf } from "./tree.ts";

/** The allowed attributes, by the names that they have in the tree. */
const ATTRIBUTES = new Map(
  ALLOWED_ATTRIBUTES.flatMap((name) =>
    [html, svg].map((space) => [find(space, name).property, name] as const),
  ),
);

const SCHEMA: Schema = {
  tagNames: ALLOWED_TAGS,
  strip: TAGS_DROPPED_WHOLE,
  ancestors: { title: ["svg"] },
  attributes: { "*": [...ATTRIBUTES.keys()] },
  // `safeValue` checks the addresses.
  protocols: {},
  required: {},
  // With no script on the page, there is nothing for an id to clobber.
  clobber: [],
};

/** The page fetches nothing, so a picture that is not to be had becomes a link to it. */
function withheld(address: string, alt: string, isInLink: boolean): Element {
  const href = isInLink ? undefined : safeValue("a", "href", address, () => undefined);
  return h(href ? "a.withheld" : "span.withheld", { href: href || undefined }, alt || "Picture");
}

function confine(parent: Root | Element, pictures: Pictures, isInLink: boolean): void {
  rewrite(parent, (element) => {
    const { tagName, properties } = element;
    const address = String(properties.src ?? "");
    for (const [key, value] of Object.entries(properties)) {
      const text = String(value);
      const safe = safeValue(tagName, ATTRIBUTES.get(key)!, text, pictures);
      if (safe !== text) properties[key] = safe;
    }
    if (tagName === "img") properties.alt ??= "";
    if (tagName === "img" && properties.src === undefined) {
      return withheld(address, String(properties.alt), isInLink);
    }
    if (tagName === "input") Object.assign(properties, h("input", INPUT_ATTRIBUTES).properties);
    // If a browser took it for HTML's `title`, an attribute inside it could close it.
    if (tagName === "title") element.children = [{ type: "text", value: textOf(element) }];
    confine(element, pictures, isInLink || tagName === "a");
    return element;
  });
}

const needsPicture = ({ tagName, children }: Element): boolean =>
  TAGS_NEEDING_A_PICTURE.includes(tagName) ||
  children.some((child) => child.type === "element" && needsPicture(child));

function drawingAsPicture(element: Element): Element | undefined {
  if (element.tagName !== "svg") return undefined;
  if (!needsPicture(element)) return element;
  return h("img", { src: imageAddress({ "image/svg+xml": toHtml(element, { space: "svg" }) }) });
}

/** A stranger's HTML as a tree that runs no script and fetches nothing. */
export function sanitize(tree: Root, pictures: Pictures): Root {
  rewrite(tree, drawingAsPicture);
  const safe = prune(tree, SCHEMA) as Root;
  confine(safe, pictures, false);
  return safe;
}
