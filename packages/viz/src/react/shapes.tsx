import { createElement, type ReactNode } from "react";
import type { Shape } from "../figure/svg.ts";

function toElement(node: Shape | string, key: number): ReactNode {
  if (typeof node === "string") return node;
  // Not every browser reads light-dark() in an attribute.
  const { fill, stroke, imageRendering, ...attributes } = node.attributes;
  const props = { key, ...attributes, style: { fill, stroke, imageRendering } };
  return createElement(node.tag, props, node.children.map(toElement));
}

export function toElements(shapes: Shape[]): ReactNode {
  return shapes.map(toElement);
}
