// The inner loops of a matrix product. Strides are compiled in, and counts are arguments.
import { bytesPerElement } from "../../../numeric/host-array.ts";
import { access, Assembler, type Code, int, plus, shuffle, simd, times } from "../assembler.ts";
import { loadRegister, type Run, splat, storeRegister } from "../lanes.ts";

type FloatType = "f32" | "f64";

/** `width` neighbouring columns of the right operand. */
interface Panel {
  readonly type: FloatType;
  readonly width: number;
}

/** A panel where it lies: its steps of the sum, and its columns, are so many elements apart. */
interface Packing extends Panel {
  readonly kind: "pack";
  readonly step: number;
  readonly column: number;
  /** From one step to the next in the copy. */
  readonly pitch: number;
}

/** The totals that stay in registers while a sum runs: `height` rows of one panel. */
interface Tile extends Panel {
  readonly kind: "tile";
  readonly height: number;
  readonly isFused: boolean;
  // Strides, in elements. The columns of the panel and of the output are adjacent.
  readonly leftRow: number;
  readonly leftStep: number;
  readonly rightStep: number;
  readonly outputRow: number;
}

export const lanesOf = (type: FloatType): number => 16 / bytesPerElement(type);
const range = (length: number): number[] => Array.from({ length }, (_, i) => i);

/** The columns in each register. The last overlaps its neighbour, so that none is part empty. */
export function registersOf({ type, width }: Panel): Run[] {
  const count = Math.min(lanesOf(type), width);
  return range(Math.ceil(width / count)).map((i) => ({
    type,
    stride: 1,
    first: Math.min(i * count, width - count),
    count,
  }));
}

function transposeSquare(asm: Assembler, rows: Code[]): Code[] {
  const mix = (a: Code, b: Code, low: number[]): Code[] =>
    [low, low.map((lane) => lane + 2)].map((lanes) => asm.keep(shuffle(a, b, lanes)));
  if (rows.length === 2) return mix(rows[0], rows[1], [0, 1, 4, 5]);
  const [top, bottom] = [0, 2].map((row) => mix(rows[row], rows[row + 1], [0, 4, 1, 5]));
  return [0, 1].flatMap((half) => mix(top[half], bottom[half], [0, 1, 4, 5]));
}

/** `(target, source, panels, depth)`: copies panels, so that each lies in one piece, step after step. */
export function assemblePack(panel: Packing): Assembler {
  const { type, width, pitch, step, column } = panel;
  const asm = new Assembler(4);
  const [target, source, panels, depth] = asm.parameters;
  const bytes = bytesPerElement(type);
  const lanes = lanesOf(type);
  const registers = registersOf(panel);
  const at = (p: Code, k: Code): Code[] =>
    [
      plus(target, times(plus(times(p, depth), k), int(pitch * bytes))),
      plus(source, plus(times(p, int(width * column * bytes)), times(k, int(step * bytes)))),
    ].map((address) => asm.keep(address, "i32"));
  const copyStep = ([to, from]: Code[]): void => {
    for (const run of registers) {
      asm.emit(storeRegister(to, run, asm.keep(loadRegister(from, { ...run, stride: column }))));
    }
  };
  const copySquares = ([to, from]: Code[]): void => {
    for (const { first } of registers) {
      const square = range(lanes).map((i) =>
        asm.keep(access("v128.load", from, (first + i) * column * bytes)),
      );
      transposeSquare(asm, square).forEach((row, k) => {
        asm.emit(access("v128.store", to, (k * pitch + first) * bytes, row));
      });
    }
  };

  // Either way the source is read in the order in which it lies.
  if (step === 1 && width >= lanes) {
    asm.loop(int(0), panels, 1, (p) => {
      const done = asm.loop(int(0), plus(depth, int(1 - lanes)), lanes, (k) =>
        copySquares(at(p, k)),
      );
      asm.loop(done, depth, 1, (k) => copyStep(at(p, k)));
    });
  } else {
    asm.loop(int(0), depth, 1, (k) => asm.loop(int(0), panels, 1, (p) => copyStep(at(p, k))));
  }
  return asm;
}

/**
 * `(output, left, right, rowTiles, panels, panelBytes, depth, resume)`: multiplies tile by tile. With
 * `resume` the totals go on from the output, so that the order of the sum is kept.
 */
export function assembleMultiply(tile: Tile): Assembler {
  const { type, width, height, leftRow, leftStep, rightStep, outputRow } = tile;
  const asm = new Assembler(8);
  const [output, left, right, rowTiles, panels, panelBytes, depth, resume] = asm.parameters;
  const bytes = bytesPerElement(type);
  const registers = registersOf(tile);
  const lanes = type === "f32" ? "f32x4" : "f64x2";
  const multiplyAdd = (x: Code, y: Code, total: Code): Code =>
    tile.isFused
      ? simd(`${lanes}.relaxed_madd`, x, y, total)
      : simd(`${lanes}.add`, total, simd(`${lanes}.mul`, x, y));
  const move = (pointer: Code, elements: number): void => asm.move(pointer, elements * bytes);

  asm.loop(int(0), rowTiles, 1, () => {
    const [address, panel] = [output, right].map((start) => asm.keep(start, "i32"));
    asm.loop(int(0), panels, 1, () => {
      const [a, b] = [left, panel].map((start) => asm.keep(start, "i32"));
      const positions = range(height).flatMap((row) =>
        registers.map((run) => ({ ...run, first: row * outputRow + run.first })),
      );
      const zero = splat(asm, type, 0);
      const totals = positions.map(() => asm.keep(zero));
      asm.when(resume, () =>
        positions.forEach((position, i) => asm.set(totals[i], loadRegister(address, position))),
      );
      const end = asm.keep(plus(b, times(depth, int(rightStep * bytes))), "i32");
      // Not unrolled: V8 would do all the loads first and spill them, which halves the speed.
      asm.repeatUntilEqual(b, end, () => {
        const columns = registers.map((run) => asm.keep(loadRegister(b, run)));
        for (const row of range(height)) {
          const offset = row * leftRow * bytes;
          const factor = asm.keep(access(`v128.load${bytes === 4 ? 32 : 64}_splat`, a, offset));
          columns.forEach((column, i) => {
            const total = totals[row * columns.length + i];
            asm.set(total, multiplyAdd(factor, column, total));
          });
        }
        move(a, leftStep);
        move(b, rightStep);
      });
      positions.forEach((position, i) => asm.emit(storeRegister(address, position, totals[i])));
      move(address, width);
      asm.set(panel, plus(panel, panelBytes));
    });
    move(output, height * outputRow);
    move(left, height * leftRow);
  });
  return asm;
}

/** Relaxed SIMD is in Chromium and Firefox, and in Node from version 22. */
export function hasFusedMultiplyAdd(): boolean {
  const asm = new Assembler(0);
  const zero = splat(asm, "f32", 0);
  asm.keep(simd("f32x4.relaxed_madd", zero, zero, zero));
  return WebAssembly.validate(asm.toBytes());
}
