// How a writer spells an operation in TensorFlow's ops: as a tree of calls.
import { toTensor } from "../../core/convert.ts";
import { Tensor } from "../../core/tensor.ts";
import type { TensorLike } from "../../core/tensor-like.ts";
import type { DType } from "../../numeric/dtype.ts";
import type { Attrs } from "./attr-value.ts";

/** A tensor of the graph, another call's result, or whole numbers for an int32 constant. */
export type Operand = Tensor | Call | number | readonly number[];

export class Call {
  readonly op: string;
  readonly inputs: readonly (Tensor | Call)[];
  readonly attrs: Attrs;
  /** The output that it stands for as an operand. */
  port: number = 0;
  /** The dtype of its result, as far as an attribute names it. */
  readonly dtype: DType;

  constructor(op: string, inputs: readonly Operand[], attrs: Attrs, dtype?: DType) {
    this.op = op;
    this.inputs = inputs.map((x) => (x instanceof Tensor || x instanceof Call ? x : literal(x)));
    this.attrs = attrs;
    const named = ["DstT", "out_type", "dtype", "Tparams", "T", "Tidx"].find((key) => key in attrs);
    this.dtype = dtype ?? (attrs[named!] as DType);
  }
}

export function literal(value: TensorLike, dtype: DType = "int32"): Call {
  return new Call("Const", [], { dtype, value: toTensor(value, dtype) });
}

/** A call of an op that has the attribute T, by default its first input's dtype. */
export function call(op: string, inputs: readonly Operand[], attrs: Attrs = {}): Call {
  return new Call(op, inputs, { T: (inputs[0] as Tensor | Call).dtype ?? "int32", ...attrs });
}

export function castTo(x: Tensor | Call, dtype: DType): Tensor | Call {
  return x.dtype === dtype ? x : new Call("Cast", [x], { SrcT: x.dtype, DstT: dtype });
}

/** Whole numbers serve as indices in any dtype here, and only in two there. */
export function asIndex(x: Tensor): Tensor | Call {
  return x.dtype === "int32" ? x : castTo(x, x.dtype === "float32" ? "int32" : "int64");
}

export function shapeOf(x: Tensor): Operand {
  const dims = x.staticShape;
  if (dims !== null && !dims.includes(null)) return dims as number[];
  return call("Shape", [x], { out_type: "int32" });
}

// Each op has attributes of its own type, which a table keyed by name cannot follow.
// oxlint-disable-next-line typescript/no-explicit-any
type OwnAttrs = any;

/** Gives false where TensorFlow has no way to say it. */
export type Writer = (
  inputs: readonly Tensor[],
  attrs: OwnAttrs,
  output: Tensor,
  type: string,
) => Call | false;
