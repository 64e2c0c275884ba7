// Attributes as `getAttr` gives them, to and from protobuf's AttrValue.
import { Tensor } from "../../core/tensor.ts";
import type { StaticShape } from "../../numeric/shape.ts";
import * as proto from "./proto.ts";
import { readTensor, writeTensor } from "./tensor-proto.ts";
import { readShape, readType, runtimeName, writeShape, writeType } from "./types.ts";

export type Attrs = Record<string, unknown>;

/** A JavaScript value does not say whether it is a dtype or a float, but the attribute's name does. */
const DTYPE_NAMES = /^[TU]|T$|type$|^Index$/;
const FLOAT_NAMES = /^alpha$/;

function writeOne(name: string, value: unknown): [kind: string, written: unknown] {
  if (value instanceof Tensor) return ["tensor", writeTensor(value)];
  if (typeof value === "boolean") return ["b", value];
  if (typeof value === "number") {
    return FLOAT_NAMES.test(name) ? ["f", proto.writeFloat(value)] : ["i", String(value)];
  }
  const text = value as string;
  const isType = DTYPE_NAMES.test(name) && runtimeName(text) !== undefined;
  return isType ? ["type", writeType(text)] : ["s", proto.writeText(text)];
}

export function writeAttr(name: string, value: unknown): proto.Message {
  if (name === "shape") return { shape: writeShape(value as StaticShape) };
  if (!Array.isArray(value)) return Object.fromEntries([writeOne(name, value)]);
  const items = value.map((item) => writeOne(name, item));
  return { list: items.length === 0 ? {} : { [items[0][0]]: items.map(([, item]) => item) } };
}

const READERS: Record<string, (value: unknown) => unknown> = {
  s: proto.readText,
  i: proto.readInteger,
  f: (value) => Math.fround(proto.readFloat(value)),
  b: proto.readBoolean,
  type: readType,
  shape: readShape,
  tensor: readTensor,
  list: (list) =>
    Object.entries(proto.readMessage("a list", list, /^([sifb]|type|shape|tensor)$/)).flatMap(
      ([kind, items]) => proto.repeated(items).map(READERS[kind]),
    ),
};

export function readAttr(value: unknown): unknown {
  const known = /^([sifb]|type|shape|tensor|list)$/;
  const [entry] = Object.entries(proto.readMessage("an attribute's value", value, known));
  return entry && READERS[entry[0]](entry[1]);
}
