// The calls that docs/api.md lists. It is written from the source, so it has every export.
import { readFileSync } from "node:fs";

export interface DocumentedCall {
  /** Such as `nn.relu`, or `Tensor.sum` for a method. */
  name: string;
  /** The class or type of which it is a method. */
  owner: string | undefined;
  isConstructor: boolean;
  parameters: string[];
  options: string[];
}

/** The parameters of a signature, which runs from its opening parenthesis to the matching one. */
function splitParameters(signature: string): string[] {
  const parts = [""];
  let depth = 0;
  for (const letter of signature.replaceAll("=>", "")) {
    if (")]}>".includes(letter) && --depth === 0) break;
    if (letter === "," && depth === 1) parts.push("");
    else if (depth > 0) parts[parts.length - 1] += letter;
    if ("([{<".includes(letter)) depth++;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

export function documentedCalls(): DocumentedCall[] {
  const page = readFileSync(new URL("../../../docs/api.md", import.meta.url), "utf8");
  let owner: string | undefined;
  return page.split("\n").flatMap((line) => {
    owner = /^- `(?:new |class |type )?tf\.([\w.]+)/.exec(line)?.[1] ?? owner;
    const [, isNew, name, signature] = /^ *- `(new )?((?:tf)?\.[\w.]+)(\(.*)/.exec(line) ?? [];
    if (name === undefined) return [];
    const isMethod = name.startsWith(".");
    const parts = splitParameters(signature);
    const options = parts.at(-1)?.startsWith("{") ? parts.pop()!.match(/\w+/g)! : [];
    const parameters = parts.map((part) => /^[.\w]+/.exec(part)![0]);
    const alike = isMethod ? (/Likewise (.*)/.exec(line)?.[1].match(/\.\w+/g) ?? []) : [];
    return [name, ...alike].map((each) => ({
      name: isMethod ? owner + each : each.slice("tf.".length),
      owner: isMethod ? owner : undefined,
      isConstructor: isNew !== undefined,
      parameters,
      options,
    }));
  });
}
