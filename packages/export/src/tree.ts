import type { Element, Root, RootContent } from "hast";
import { toHtml } from "hast-util-to-html";

/** HTML that is known to be safe. */
export const trusted = (html: string): Root => ({
  type: "root",
  children: [{ type: "raw", value: html } as unknown as RootContent],
});

export const serialize = (tree: Root | Element): string =>
  toHtml(tree, { allowDangerousHtml: true });

export function textOf(node: RootContent): string {
  if (node.type === "text") return node.value;
  return node.type === "element" ? node.children.map(textOf).join("") : "";
}

/** From the top down. What `change` gives takes the element's place, and is not entered. */
export function rewrite(
  parent: Root | Element,
  change: (element: Element) => Element | undefined,
): void {
  for (const [index, child] of parent.children.entries()) {
    if (child.type !== "element") continue;
    const replacement = change(child);
    if (replacement) parent.children[index] = replacement;
    else rewrite(child, change);
  }
}
