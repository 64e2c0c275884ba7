import type { ScalarType } from "../../numeric/dtype.ts";
import { bytesPerElement } from "../../numeric/host-array.ts";
import { access, type Assembler, type Code, simd } from "./assembler.ts";

export const LANES = 4;

/** Four elements: one register, or two for f64. A bool is a mask of all ones or all zeros. */
export type Quad = readonly Code[];

export function splat(asm: Assembler, type: ScalarType, value: number): Code {
  if (type === "f64") return asm.constant(new Float64Array(2).fill(value));
  if (type === "f32") return asm.constant(new Float32Array(LANES).fill(value));
  return asm.constant(new Int32Array(LANES).fill(type === "bool" ? -value : value));
}

export function splatQuad(asm: Assembler, type: ScalarType, value: number): Quad {
  const register = splat(asm, type, value);
  return type === "f64" ? [register, register] : [register];
}

/** Some elements in memory: `count` of them, `stride` elements apart, from the `first`. */
export interface Run {
  readonly type: ScalarType;
  readonly address: Code;
  readonly stride: number;
  readonly first: number;
  readonly count: number;
}

interface Piece {
  readonly bits: 32 | 64;
  /** The byte offset of each of a register's lanes that is in use. */
  readonly offsets: number[];
  readonly full: boolean;
}

function piecesOf({ type, stride, first, count }: Run): Piece[] {
  const bytes = bytesPerElement(type);
  const perRegister = 16 / bytes;
  const all = Array.from({ length: count }, (_, lane) => (first + lane) * stride * bytes);
  return Array.from({ length: LANES / perRegister }, (_, register) => {
    const offsets = all.slice(register * perRegister, (register + 1) * perRegister);
    return { bits: bytes === 8 ? 64 : 32, offsets, full: offsets.length === perRegister };
  });
}

/** Unused lanes hold zero, not whatever lies beyond: stray subnormals would slow the arithmetic. */
export function load(asm: Assembler, run: Run): Quad {
  const { address, stride, type } = run;
  return piecesOf(run).map(({ bits, offsets, full }) => {
    if (offsets.length === 0) return splat(asm, "i32", 0);
    let value: Code;
    if (stride === 0) value = access(`v128.load${bits}_splat`, address, 0);
    else if (stride === 1 && full) value = access("v128.load", address, offsets[0]);
    else {
      value = access(`v128.load${bits}_zero`, address, offsets[0]);
      for (let lane = 1; lane < offsets.length; lane++) {
        value = access(`v128.load${bits}_lane`, address, offsets[lane], value, lane);
      }
    }
    return asm.keep(type === "bool" ? simd("i32x4.neg", value) : value);
  });
}

export function store(asm: Assembler, run: Run, quad: Quad): void {
  const { address, stride, type } = run;
  piecesOf(run).forEach(({ bits, offsets, full }, register) => {
    const value = type === "bool" ? asm.keep(simd("i32x4.neg", quad[register])) : quad[register];
    if (stride === 1 && full) return asm.emit(access("v128.store", address, offsets[0], value));
    offsets.forEach((offset, lane) => {
      asm.emit(access(`v128.store${bits}_lane`, address, offset, value, lane));
    });
  });
}
