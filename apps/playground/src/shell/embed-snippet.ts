/** The widget's attributes that Share offers. `true` is a flag, and what is absent has its default. */
export type EmbedAttributes = Partial<
  Record<
    "autorun" | "readonly" | "hide-code" | "allow-network" | "theme" | "backend" | "loading",
    string | true
  >
>;

interface Embedding {
  /** A link from Share, which holds the notebook. */
  link: string;
  title: string;
  attributes: EmbedAttributes;
}

const escaped = (text: string): string => text.replace(/[&"<>]/g, (c) => `&#${c.charCodeAt(0)};`);

const given = (attributes: Record<string, string | true | undefined>): [string, string | true][] =>
  Object.entries(attributes).flatMap(([name, value]) =>
    value === undefined ? [] : [[name, value]],
  );

function tag(name: string, attributes: Record<string, string | true | undefined>): string {
  const written = given(attributes).map(([key, value]) =>
    value === true ? key : `${key}="${escaped(value)}"`,
  );
  return `<${name} ${written.join(" ")}></${name}>`;
}

/** The script is a classic one, which needs no CORS. */
export function elementSnippet({ link, title, attributes }: Embedding): string {
  const script = tag("script", { defer: true, src: new URL("embed.js", link).href });
  return `${script}\n${tag("halfstep-notebook", { ...attributes, title, src: link })}`;
}

/** A plain frame takes the attributes as parameters, but for `loading`, which is the frame's own. */
export function frameSnippet({ link, title, attributes }: Embedding): string {
  const { loading, ...options } = attributes;
  const page = new URL("embed.html", link);
  page.search = given(options)
    .map(([name, value]) => (value === true ? name : `${name}=${value}`))
    .join("&");
  page.hash = new URL(link).hash;
  return tag("iframe", { title, width: "100%", height: "600", loading, src: page.href });
}
