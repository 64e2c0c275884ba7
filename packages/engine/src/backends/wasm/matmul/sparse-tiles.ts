// The inner loops of a product that passes over the zeros of its left operand.
import { bytesPerElement } from "../../../numeric/host-array.ts";
import { allAxes } from "../../../numeric/shape.ts";
import {
  access,
  Assembler,
  type Code,
  int,
  loadWord,
  plus,
  simd,
  storeWord,
  times,
} from "../assembler.ts";
import { loadRegister, splat, storeRegister } from "../lanes.ts";
import { OPCODES } from "../opcodes.ts";
import type { BlockStrides } from "./blocks.ts";
import { type FloatType, forEachLine, multiplyAddFor, registersOf } from "./tiles.ts";

/** A term is a factor that is not zero, and the address of the packed row that it multiplies. */
export const bytesPerTerm = (type: FloatType): number => 2 * bytesPerElement(type);

// Strides are in elements. `pitch` is that of the packed rows.
interface Listing {
  readonly kind: "list";
  readonly type: FloatType;
  readonly rows: BlockStrides;
  readonly depth: BlockStrides;
  readonly pitch: number;
}

interface SparseTile {
  readonly kind: "sparse";
  readonly type: FloatType;
  readonly isFused: boolean;
  readonly width: number;
  readonly pitch: number;
  readonly outputRow: number;
  readonly outputColumn: number;
}

/**
 * `(terms, ends, packed, left, lines, lineLength, runs, runLength)`: lists the terms of each row in a
 * block, and where its list ends.
 */
export function assembleList({ type, rows, depth, pitch }: Listing): Assembler {
  const asm = new Assembler(8);
  const [terms, ends, packed, left, lines, lineLength, runs, runLength] = asm.parameters;
  const bytes = bytesPerElement(type);
  const listRow = (row: Code): void => {
    const partner = asm.keep(packed, "i32");
    forEachLine(asm, runs, bytes, [[row, depth]], (from) => {
      const last = asm.keep(plus(partner, times(runLength, int(bytes * pitch))), "i32");
      // Each is written, and a zero then written over: a branch here could not be predicted.
      asm.repeatUntilEqual(partner, last, () => {
        const words = allAxes(bytes / 4).map((i) => asm.keep(loadWord(from, 4 * i), "i32"));
        [...words, partner].forEach((word, i) => asm.emit(storeWord(terms, 4 * i, word)));
        // Doubling the last word drops the sign.
        const unsigned = words.with(-1, plus(words.at(-1)!, words.at(-1)!));
        const bits = unsigned.reduce((a, b) => a + b + OPCODES["i32.or"]);
        const isKept = bits + int(0) + OPCODES["i32.ne"];
        asm.set(terms, plus(terms, times(isKept, int(bytesPerTerm(type)))));
        asm.move(from, bytes * depth.step);
        asm.move(partner, bytes * pitch);
      });
    });
  };
  forEachLine(asm, lines, bytes, [[left, rows]], (row) => {
    asm.loop(int(0), lineLength, 1, () => {
      listRow(row);
      asm.emit(storeWord(ends, 0, terms));
      asm.move(ends, 4);
      asm.move(row, bytes * rows.step);
    });
  });
  return asm;
}

/**
 * `(terms, ends, packed, output, rows, depth, resume, flags)`: sums each row's terms in order. It
 * sets some bits of the register at `flags` if a packed element is not finite.
 */
export function assembleSparseMultiply(tile: SparseTile): Assembler {
  const { type, width, pitch, outputRow, outputColumn } = tile;
  const asm = new Assembler(8);
  const [terms, ends, packed, output, rows, depth, resume, flags] = asm.parameters;
  const bytes = bytesPerElement(type);
  const registers = registersOf({ type, width });
  const positions = registers.map((run) => ({ ...run, stride: outputColumn }));
  const multiplyAdd = multiplyAddFor(type, tile.isFused);

  const found = asm.keep(access("v128.load", flags, 0));
  asm.loop(int(0), depth, 1, () => {
    const differences = registers.map((run): Code => {
      const x = asm.keep(loadRegister(packed, run));
      return simd(type === "f32" ? "f32x4.sub" : "f64x2.sub", x, x);
    });
    asm.set(
      found,
      simd(
        "v128.or",
        found,
        differences.reduce((a, b) => simd("v128.or", a, b)),
      ),
    );
    asm.move(packed, bytes * pitch);
  });
  asm.emit(access("v128.store", flags, 0, found));

  asm.loop(int(0), rows, 1, () => {
    const totals = positions.map(() => asm.keep(splat(asm, type, 0)));
    asm.when(resume, () =>
      positions.forEach((position, i) => asm.set(totals[i], loadRegister(output, position))),
    );
    const end = asm.keep(loadWord(ends, 0), "i32");
    asm.when(terms + end + OPCODES["i32.ne"], () =>
      asm.repeatUntilEqual(terms, end, () => {
        const factor = asm.keep(access(`v128.load${bytes === 4 ? 32 : 64}_splat`, terms, 0));
        const partner = asm.keep(loadWord(terms, bytes), "i32");
        registers.forEach((run, i) => {
          asm.set(totals[i], multiplyAdd(loadRegister(partner, run), factor, totals[i]));
        });
        asm.move(terms, bytesPerTerm(type));
      }),
    );
    positions.forEach((position, i) => asm.emit(storeRegister(output, position, totals[i])));
    asm.move(ends, 4);
    asm.move(output, bytes * outputRow);
  });
  return asm;
}
