import { expect, test } from "vitest";
import * as tf from "../index.ts";

const read = (file, options = {}) =>
  Object.fromEntries(
    Object.entries(tf.io.decodeCsv(file, { dtype: "float64", ...options })).map(
      ([name, column]) => [name, column.arraySync()],
    ),
  );
const bytes = (text) => new TextEncoder().encode(text);

const PLAIN = "name,x,y\nAda,1.5,-2\nBo,0.25,3000\n";
const TABLE = { name: ["Ada", "Bo"], x: [1.5, 0.25], y: [-2, 3000] };
const GERMAN = PLAIN.replaceAll(",", ";").replaceAll(".", ",");

test.each(
  Object.entries({
    plain: PLAIN,
    "bytes with a byte-order mark": bytes(`\uFEFF${PLAIN}`),
    "text with a byte-order mark": `\uFEFF${PLAIN}`,
    "mixed line ends, none last": "name,x,y\r\nAda,1.5,-2\rBo,0.25,3000",
    "full-width digits and a sign last": "name,x,y\nAda,１．５,2-\nBo,0.25,3000",
    tabs: PLAIN.replaceAll(",", "\t"),
    bars: PLAIN.replaceAll(",", "|"),
    "semicolons and decimal commas": GERMAN,
    "quoted decimal commas": 'name,x,y\nAda,"1,5",-2\nBo,"0,25","3.000"',
    "a sep line": `sep=;\n${GERMAN}`,
    "blank rows": `\n,,\n${PLAIN.replaceAll("\n", "\n\n , ,\n")}`,
    "a title": `Results\n${PLAIN}`,
    "a title with commas": `Results, final, all of them\n\n${GERMAN}`,
    "a title as wide as the table": `Results, final, checked\n\n${PLAIN}`,
    "padded titles": `Results,,\nExported,2024,\n,,\n${PLAIN}`,
    "empty columns": PLAIN.replace(/^(.+)$/gm, ",$1,,"),
    "a separator after each row of data": "name,x,y\nAda,1.5,-2,\nBo,0.25,3000,",
    "quotes and spaces": '"name", x ,"y"\n"Ada", 1.5 ,"-2"\nBo,.25,3e3',
    "formatted numbers": 'name,x,y\nAda,150%,($2.00)\nBo,25 %,"$3,000.00"',
    "typographic numbers": "name;x;y\nAda;1,50 €;−2\nBo;2,5E-01;3\u202f000",
  }),
)("reads %s", (_form, file) => {
  expect(read(file)).toEqual(TABLE);
});

test.each([
  ["1,2\n3,4", { column1: [1, 3], column2: [2, 4] }],
  ["1,5;2,5\n3,5;4,5", { column1: [1.5, 3.5], column2: [2.5, 4.5] }],
  ["5.1,setosa\n4.9,setosa", { column1: [5.1, 4.9], column2: ["setosa", "setosa"] }],
  ["height\n1,5\n2,25", { height: [1.5, 2.25] }],
  ["Title\n\nheight\n1.5\n2", { height: [1.5, 2] }],
  ["city\nOslo\nBonn; Köln\nRome", { city: ["Oslo", "Bonn; Köln", "Rome"] }],
  ["Title\na,b\nx,y\nz,w", { a: ["x", "z"], b: ["y", "w"] }],
  ["land,2020,2021\nA,1,2", { land: ["A"], 2020: [1], 2021: [2] }],
  [",x\n0,5\n1,6", { column1: [0, 1], x: [5, 6] }],
  ["a,,\n1,2,3", { a: [1], column2: [2], column3: [3] }, { skipRows: 0 }],
  ["a,a,a_1\n1,2,3", { a: [1], a_2: [2], a_1: [3] }],
  ["a,b\n,1\nNA,-inf\n#DIV/0!,2\n4,3", { a: [NaN, NaN, NaN, 4], b: [1, -Infinity, 2, 3] }],
  ['a,b\n"x,""y""\nz",TRUE\nNA,false', { a: ['x,"y"\nz', "NA"], b: [true, false] }],
  ["a,b\nm,kg\n1,2\nTotal,2", { a: [1], b: [2] }, { skipRows: [2, 4] }],
  ["a,b\nx,1\nTotal,1", { a: ["x", "Total"], b: [1, 1] }, { skipRows: [] }],
  ['n,note\nA,"a;b"\nB,c;d', { n: ["A", "B"], note: ["a;b", "c;d"] }],
  ["id,tags\n1,a|b\n2,c|d", { id: [1, 2], tags: ["a|b", "c|d"] }],
  ["h, cm;w, kg\n1,5;2,5", { "h, cm": [1.5], "w, kg": [2.5] }],
  ["a, b, c\nd, e, f\nx;y\n1,5;2,5\n3,5;4,5", { x: [1.5, 3.5], y: [2.5, 4.5] }],
  ["Title\nx\n1,5\n2,5", { x: [1.5, 2.5] }],
  ["x\n1.234\n2.345", { x: [1.234, 2.345] }],
  ["a,b\n", { a: [], b: [] }],
  ["day;v\n01.02.2024;1,234", { day: ["01.02.2024"], v: [1.234] }],
  ["a;b\n1.234;1", { a: [1234], b: [1] }, { decimal: "," }],
  ["1 2\n3 4", { 1: [3], 2: [4] }, { separator: " ", header: true }],
  [Uint8Array.of(0xf6, 10, 49), { ö: [1] }, { encoding: "windows-1252" }],
])("reads %j", (file, columns, options?) => {
  expect(read(file, options)).toEqual(columns);
});

test("numbers are float32 unless told, and reach another dtype in one rounding", () => {
  const dtype = { id: "int64", h: "float16", zip: "string" };
  const file = `id,h,zip,__proto__\n9007199254740993,${1 + 2 ** -11 + 2 ** -30},007,0.1`;
  const columns = Object.values(tf.io.decodeCsv(file, { dtype }));
  expect(columns.map((x) => x.item())).toEqual([
    2n ** 53n + 1n,
    1 + 2 ** -10,
    "007",
    Math.fround(0.1),
  ]);
});

test.each([
  ["", "has no rows"],
  ["a,b\nx,1\nTotal,1", "Leave it out with { skipRows: [3] }"],
  ["a,b\n1,2\n3", "line 3 has 1 cells, but line 1 has 2"],
  ["a,b\n1,2\n1,5,2\n3,4", "line 3 has 3 cells"],
  ["a,b\n1,2,3\n4,5,6", "line 2 has 3 cells"],
  ['a,b\n1,"x\ny"\n2,"cut off', "line 4 has a quoted cell"],
  ["a\n1\n2\n3\n4\n5O", 'line 6, column "a": "5O" is not a value of float32'],
  ['a,b\n"1,234",1', '"1,234" could be a fraction'],
  ["a;b\n1.234;1", '"1.234" could be a fraction'],
  ["a;b\n1,5;1\n2.5;1", 'with the decimal mark ","'],
  ["a\n300", "not a value of uint8", { dtype: "uint8" }],
  ["a\n1.5", "not a value of int32", { dtype: "int32" }],
  ["a\n1", 'the columns are ["a"]', { dtype: { b: "int32" } }],
  ["a\n1", "one character", { separator: "" }],
  [Uint8Array.of(0xf6, 10, 49), "name its encoding"],
  [tf.io.encodeNpy(1), "use tf.io.decodeNpy"],
  [undefined, "expected a file's bytes"],
])("refuses file %#", (file, words, options?) => {
  expect(() => tf.io.decodeCsv(file, options)).toThrow(words);
});

test.each([
  ["bytes", () => new Uint8Array(2 ** 26 + 1)],
  ["lines", () => "\n".repeat(2 ** 21 + 1)],
  ["cells", () => ",".repeat(2 ** 24 + 1)],
  ["columns", () => "a,".repeat(2 ** 16)],
])("refuses too many %s", (unit, make) => {
  expect(() => tf.io.decodeCsv(make(), { separator: "," })).toThrow(`${unit}, and the limit is`);
});
