// The sanitising policy: what untrusted HTML may hold. The notebook's page applies it with
// DOMPurify, and the exporter, which has no DOM, with hast-util-sanitize.

const words = (text: string): string[] => text.split(/\s+/);

const HTML_TAGS = words(`a abbr address article aside b bdi bdo big blockquote br caption center
  cite code col colgroup dd del details dfn div dl dt em figcaption figure font footer h1 h2 h3 h4
  h5 h6 header hr i img input ins kbd li mark meter ol p pre progress q rp rt ruby s samp section
  small span strike strong sub summary sup table tbody td tfoot th thead time tr tt u ul var wbr`);
const SVG_TAGS = words(`svg circle clipPath defs desc ellipse g image line linearGradient marker
  mask path pattern polygon polyline radialGradient rect stop text textPath title tspan`);
const MATHML_TAGS = words(`math mfrac mi mn mo mover mroot mrow mspace msqrt mstyle msub msubsup
  msup mtable mtd mtext mtr munder munderover`);

/** Any other element gives way to its content. */
export const ALLOWED_TAGS = [...HTML_TAGS, ...SVG_TAGS, ...MATHML_TAGS];

/** Where these are not allowed, their content goes too. A `title` is allowed only in SVG. */
export const TAGS_DROPPED_WHOLE = words(`annotation audio foreignObject iframe noembed noframes
  noscript plaintext script select style template textarea title video xmp`);

/**
 * A drawing that holds any of these becomes a picture, in which it stays whole. Inline, its styles
 * would reach the rest of the page.
 */
export const TAGS_NEEDING_A_PICTURE = words("filter foreignObject style symbol use");

export const ALLOWED_ATTRIBUTES = words(`align alt aria-hidden aria-label bgcolor border
  cellpadding cellspacing checked class clip-path color colspan cx cy d data-math dir display
  dominant-baseline dx dy face fill fill-opacity fill-rule font-family font-size font-style
  font-weight gradientTransform gradientUnits height href id lang marker-end marker-mid
  marker-start markerHeight markerUnits markerWidth mask mathvariant max min name offset opacity
  open orient patternTransform patternUnits points preserveAspectRatio r refX refY reversed rowspan
  rx ry scope size span src start stop-color stop-opacity stroke stroke-dasharray stroke-dashoffset
  stroke-linecap stroke-linejoin stroke-opacity stroke-width style text-anchor title transform type
  valign value viewBox width x x1 x2 xlink:href y y1 y2`);

/** Only the boxes of Markdown's task lists stay: a text field could pose as ours. */
export const INPUT_ATTRIBUTES = { type: "checkbox", disabled: "", "aria-label": "Done" };

/** CSS that can fetch. A backslash could spell any of it as an escape. */
const FETCHING_CSS = /\\|(url|src)\((?!["']?#)|image(-set)?\(/i;
/** Attributes that are shown as they are, and never read as CSS. */
const TEXT_ATTRIBUTES = /^(alt|title|aria-.*)$/;
const ADDRESS_ATTRIBUTES = /^(src|href|xlink:href)$/;
/** With a scheme that only navigates, or with none. */
const LINK_ADDRESS = /^((https?|ftp|mailto|tel|xmpp):|[^:]*([/?#]|$))/i;

/** The address from which to show a picture, if it is to be had and may be shown. */
export type Pictures = (address: string) => string | undefined;

/** The value that an allowed attribute keeps, or `undefined` if the attribute must go. */
export function safeValue(
  tag: string,
  attribute: string,
  value: string,
  pictures: Pictures,
): string | undefined {
  const keepIf = (isSafe: boolean): string | undefined => (isSafe ? value : undefined);
  if (TEXT_ATTRIBUTES.test(attribute)) return value;
  if (!ADDRESS_ATTRIBUTES.test(attribute)) return keepIf(!FETCHING_CSS.test(value));
  if (tag === "a") return keepIf(LINK_ADDRESS.test(value));
  if (tag !== "img" && tag !== "image") return keepIf(value.startsWith("#"));
  return /^data:image\//i.test(value) ? value : pictures(value);
}
