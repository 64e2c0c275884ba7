// Protobuf's text form (.pbtxt), read into its JSON form. Numbers stay text, as that form allows.
import { describe } from "../../numeric/describe.ts";
import { ValueError } from "../../numeric/errors.ts";
import { camelCase, encoder, type Message, readText, toByteString } from "./proto.ts";

/** The fields of a GraphDef that hold bytes, which the JSON form writes in base64. */
const BYTES = /^(s|tensorContent|stringVal|float8Val|metadata)$/;
const CLOSERS: Partial<Record<string, string>> = { "{": "}", "<": ">" };
const ESCAPES = "abfnrtv\\'\"?";
const ESCAPED = "\x07\b\f\n\r\t\v\\'\"?";
const MAX_DEPTH = 100;

const GAP = /\s+|#[^\n\r]*/y;
const WORD = /[\w.+-]+/y;
const ESCAPE =
  /\\([0-7]{1,3}|x[\da-fA-F]{1,2}|u[\da-fA-F]{4}|U000[\da-fA-F]{5}|U0010[\da-fA-F]{4}|.)/y;
const PLAIN = { '"': /[^"\\\n\r]+/y, "'": /[^'\\\n\r]+/y };

const utf8 = (text: string): string =>
  /[^ -~]/.test(text) ? toByteString(encoder.encode(text)) : text;

class Parser {
  readonly #text: string;
  #at = 0;

  constructor(text: string) {
    this.#text = text;
  }

  #fail(expected: string): never {
    const lines = this.#text.slice(0, this.#at).split(/\r\n?|\n/);
    const rest = this.#text.slice(this.#at, this.#at + 20).split(/[\r\n]/)[0];
    throw new ValueError(
      `line ${lines.length}, column ${lines.at(-1)!.length + 1}: expected ${expected}, but found ` +
        `${rest === "" ? "the end" : describe(rest)}. Give a GraphDef as .pbtxt text or as JSON.`,
    );
  }

  #match(pattern: RegExp): string | undefined {
    pattern.lastIndex = this.#at;
    if (!pattern.test(this.#text)) return undefined;
    return this.#text.slice(this.#at, (this.#at = pattern.lastIndex));
  }

  /** The next character that is no space or comment, or "" at the end. */
  #peek(): string {
    while (this.#match(GAP) !== undefined);
    return this.#text.charAt(this.#at);
  }

  #take(symbol: string): boolean {
    if (this.#peek() !== symbol) return false;
    this.#at += symbol.length;
    return true;
  }

  #escape(): string {
    const code = (this.#match(ESCAPE) ?? this.#fail("the string's closing quote")).slice(1);
    if (/^[0-7]/.test(code)) return String.fromCharCode(Number.parseInt(code, 8) & 0xff);
    if (code.length === 1) {
      if (ESCAPES.includes(code)) return ESCAPED[ESCAPES.indexOf(code)];
      this.#at -= 2;
      this.#fail("an escape such as \\n or \\101");
    }
    const character = String.fromCodePoint(Number.parseInt(code.slice(1), 16));
    return code[0] === "x" ? character : utf8(character);
  }

  /** The bytes of one or more quoted strings in a row, a character for each. */
  #quoted(): string {
    let bytes = "";
    for (let quote = this.#peek(); quote === '"' || quote === "'"; quote = this.#peek()) {
      for (this.#at++; this.#text[this.#at] !== quote;) {
        const plain = this.#match(PLAIN[quote]);
        bytes += plain === undefined ? this.#escape() : utf8(plain);
      }
      this.#at++;
    }
    return bytes;
  }

  #value(field: string, depth: number): unknown {
    const next = this.#peek();
    const closer = CLOSERS[next];
    if (closer !== undefined) {
      this.#at++;
      return this.message(closer, depth + 1);
    }
    if (next === '"' || next === "'") {
      const bytes = this.#quoted();
      if (BYTES.test(field)) return btoa(bytes);
      return /[^ -~]/.test(bytes) ? readText(btoa(bytes)) : bytes;
    }
    const sign = this.#take("-") ? "-" : "";
    this.#peek();
    const word = this.#match(WORD) ?? this.#fail(`a value for ${field}`);
    const isHexOrOctal = /^0([xX][\da-fA-F]+|[0-7]+)$/.test(word);
    return sign + (isHexOrOctal ? BigInt(word.replace(/^0(?=\d)/, "0o")) : word);
  }

  message(closer: string, depth: number): Message {
    if (depth > MAX_DEPTH) this.#fail(`at most ${MAX_DEPTH} levels of nesting`);
    const fields = new Map<string, unknown[]>();
    while (!this.#take(closer)) {
      const field = camelCase(
        this.#match(WORD) ?? this.#fail(`a field${closer && ` or ${closer}`}`),
      );
      const values = fields.get(field) ?? [];
      fields.set(field, values);
      if (!this.#take(":") && !/[{<[]/.test(this.#peek())) this.#fail(`":" or "{" after ${field}`);
      if (!this.#take("[")) values.push(this.#value(field, depth));
      else if (!this.#take("]")) {
        do values.push(this.#value(field, depth));
        while (this.#take(","));
        if (!this.#take("]")) this.#fail('"," or "]"');
      }
      if (!this.#take(",")) this.#take(";");
    }
    const message: Message = Object.create(null) as Message;
    for (const [field, values] of fields) message[field] = values.length === 1 ? values[0] : values;
    return message;
  }
}

export function parseTextFormat(text: string): Message {
  return new Parser(text).message("", 0);
}
