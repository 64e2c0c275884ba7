import { expect, test } from "vitest";
import { markup } from "./markup.ts";
import { serialize } from "./tree.ts";

const safe = (html: string) =>
  serialize(markup(html, "html", () => undefined)).replace(/^<div.*?>|<\/div>$/g, "");

test.each([
  '<font color="red">a</font><p align="center">b</p>',
  '<svg viewBox="0 0 2 2"><linearGradient id="Fade-1"></linearGradient><rect fill="url(#Fade-1)" stroke-width="2"><title>a</title></rect></svg>',
  "<math><mfrac><mi>a</mi><mn>2</mn></mfrac></math>",
])("%s is kept", (html) => {
  expect(safe(html)).toBe(html);
});

test.each([
  ['<a href=" java\tscript:run()" onclick="run()">a</a>', "<a>a</a>"],
  ['<svg><a xlink:href="javascript:run()">a</a></svg>', "<svg><a>a</a></svg>"],
  [
    '<svg><image href="far.png"/><rect fill="url(far#a)"/></svg>',
    "<svg><image></image><rect></rect></svg>",
  ],
  ['<svg><title><b title="</title><img>">a</b></title></svg>', "<svg><title>a</title></svg>"],
  ['<p style="background:u\\72l(far)" src="far">a</p>', "<p>a</p>"],
  ["<title>a</title><style>b</style><button>c</button>", "c"],
  ['<input type="text">', '<input type="checkbox" disabled aria-label="Done">'],
  ['<img src="javascript:run()">', '<span class="withheld">Picture</span>'],
  ['<img src="far.png" alt="a">', '<a class="withheld" href="far.png" rel="noreferrer">a</a>'],
])("%s becomes %s", (html, expected) => {
  expect(safe(html)).toBe(expected);
});

test("a drawing with styles or reused shapes stays whole, as a picture", () => {
  const inside = '<style>a{fill:red}</style><use xlink:href="#a"></use></svg>';
  const [, address] = /^<img src="data:image\/svg\+xml,(.*)" alt="">$/.exec(
    safe(`<svg>${inside}`),
  )!;
  expect(decodeURIComponent(address)).toBe(
    `<svg xmlns:xlink="http://www.w3.org/1999/xlink" xmlns="http://www.w3.org/2000/svg">${inside}`,
  );
});
