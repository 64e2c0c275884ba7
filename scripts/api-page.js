// Lays the engine's exports out as docs/api.md.

const INTRODUCTION = `# API reference

Everything in \`import * as tf from "halfstep"\`. \`npm run docs\` writes this page from the source, so edit the doc comments there.

A parameter with no type is a \`TensorLike\`, and a call with no result type gives a \`Tensor\`. Braces list the keys of an options object; each is explained where it first appears in a section.`;

/** The sections for what lies directly in `tf`, by where it is defined. The first match wins. */
const TOPICS = [
  ["Dtypes", /^api\/dtypes|^numeric\/dtype/],
  ["Back ends", /backend/],
  ["Tensors", /^(core|numeric)\/|^ops\/(constant|fill|sequences)/],
  ["Ops", /^ops\//],
  ["Variables and scopes", /^state\//],
  ["Graphs", /^graph\//],
  ["Gradients, jit and the rest", /./],
];

const code = (text) => `\`${text.includes("`") ? `\` ${text} \`` : text}\``;
const namespaceOf = (name) => name.slice(0, name.lastIndexOf("."));

function sectionOf({ names: [name], source }) {
  if (namespaceOf(name) !== "tf") return namespaceOf(name);
  return TOPICS.find(([, pattern]) => pattern.test(source))[0];
}

/** Methods that differ only by name, and have nothing to say, share a line. */
function mergeAlike(members) {
  return members.reduce((lines, member) => {
    const last = lines.at(-1);
    const isAlike =
      member.forms[0].startsWith("(") &&
      last?.doc === "" &&
      member.doc === "" &&
      last.forms.join() === member.forms.join();
    return isAlike
      ? lines.with(-1, { ...last, names: [...last.names, ...member.names] })
      : [...lines, member];
  }, []);
}

function optionLines(options, explained) {
  return options.flatMap(({ name, doc }) => {
    const line = `${code(name)}: ${doc}`;
    return doc === "" || explained.has(line) ? [] : (explained.add(line), [line]);
  });
}

function linesOf({ names: [name, ...others], kind, doc, forms, options, members = [] }, explained) {
  const lead = { class: forms.length > 0 ? "new " : "class ", type: "type " }[kind] ?? "";
  const heading = (forms.length > 0 ? forms : [""])
    .map((form) => code(lead + name + form))
    .join(" or ");
  const also =
    others.length > 0 ? `${kind ? "Also" : "Likewise"} ${others.map(code).join(", ")}.` : "";
  const notes = optionLines(options, explained).map((line) => `- ${line}`);
  const dotted = (member) => ({ ...member, names: member.names.map((each) => `.${each}`) });
  const inner = mergeAlike(members).flatMap((member) => linesOf(dotted(member), explained));
  const text = [doc, also].filter(Boolean).join(" ");
  return [
    `- ${heading}${text && ` — ${text}`}`,
    ...[...notes, ...inner].map((line) => `  ${line}`),
  ];
}

export function renderPage(entries) {
  const sections = new Map(TOPICS.map(([title]) => [title, []]));
  const key = ({ names: [name] }) => `${namespaceOf(name)} ${name.toLowerCase()} ${name}`;
  for (const entry of entries.toSorted((a, b) => (key(a) < key(b) ? -1 : 1))) {
    sections.set(sectionOf(entry), [...(sections.get(sectionOf(entry)) ?? []), entry]);
  }
  const filled = [...sections].filter(([, listed]) => listed.length > 0);
  const anchor = (title) => title.toLowerCase().replace(/[.,]/g, "").replaceAll(" ", "-");
  const contents = filled.map(([title]) => `[${title}](#${anchor(title)})`).join(" · ");
  const bodies = filled.map(([title, listed]) => {
    const explained = new Set();
    return `## ${title}\n\n${listed.flatMap((entry) => linesOf(entry, explained)).join("\n")}`;
  });
  return `${[INTRODUCTION, contents, ...bodies].join("\n\n")}\n`;
}
