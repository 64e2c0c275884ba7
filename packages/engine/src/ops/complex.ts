import { FLOATS, NUMBERS } from "../core/checks.ts";
import { realDType } from "../numeric/dtype.ts";
import {
  binary,
  type BinaryFunction,
  type Elementwise,
  unary,
  type UnaryFunction,
} from "./elementwise.ts";
import { zerosLike } from "./fill.ts";

/** A complex tensor from its real and imaginary parts: complex128 from float64, else complex64. */
export const complex: BinaryFunction = binary("Complex", {
  accepts: FLOATS,
  result: (dtype) => (dtype === "float64" ? "complex128" : "complex64"),
  lower: (b, re, im) => b.complex(re, im),
  gradients: [(dy) => real(dy), (dy) => imag(dy)],
});

const toReal: Pick<Elementwise, "accepts" | "result"> = { accepts: NUMBERS, result: realDType };

/** The real part. A real tensor is its own. */
export const real: UnaryFunction = unary("Real", {
  ...toReal,
  lower: (b, z) => (z.type === "complex" ? b.real(z) : z),
  gradients: [(dy) => dy],
});

/** The imaginary part. That of a real tensor is zero. */
export const imag: UnaryFunction = unary("Imag", {
  ...toReal,
  lower: (b, z) => (z.type === "complex" ? b.imag(z) : b.constant(z.type, 0)),
  gradients: [(dy) => zerosLike(dy)],
});

/** The complex conjugate. A real tensor is its own. */
export const conj: UnaryFunction = unary("Conj", {
  accepts: NUMBERS,
  lower: (b, z) => (z.type === "complex" ? b.complex(b.real(z), b.neg(b.imag(z))) : z),
  gradients: [(dy) => dy],
});
