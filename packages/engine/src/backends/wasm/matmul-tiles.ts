// The inner loops of a matrix product. They take sizes as arguments, so each is compiled once.
import {
  access,
  Assembler,
  type Code,
  int,
  plus,
  scalar,
  shuffle,
  simd,
  times,
} from "./assembler.ts";
import { splat } from "./lanes.ts";

export type ElementBytes = 4 | 8;

/** A tile is four rows by two registers: eight totals, which leaves x86 registers to work in. */
export const TILE_ROWS = 4;
export const TILE_BYTES = 32;

const range = (length: number): number[] => Array.from({ length }, (_, i) => i);
const bitsOf = (bytes: ElementBytes): 32 | 64 => (bytes === 4 ? 32 : 64);

function transposeSquare(asm: Assembler, rows: Code[]): Code[] {
  const mix = (a: Code, b: Code, low: number[]): Code[] =>
    [low, low.map((lane) => lane + 2)].map((lanes) => asm.keep(shuffle(a, b, lanes)));
  if (rows.length === 2) return mix(rows[0], rows[1], [0, 1, 4, 5]);
  const [top, bottom] = [0, 2].map((row) => mix(rows[row], rows[row + 1], [0, 4, 1, 5]));
  return [0, 1].flatMap((half) => mix(top[half], bottom[half], [0, 1, 4, 5]));
}

/**
 * `(target, source, count, stride, depth, depthStride)`: copies `count` lines, `stride` bytes apart,
 * into panels of `width` lines that lie depth-first. The last panel is filled up with zeros.
 */
export function assemblePack(bytes: ElementBytes, width: number): Assembler {
  const asm = new Assembler(6);
  const [target, source, count, stride, depth, depthStride] = asm.parameters;
  const [bits, lanes, rowBytes] = [bitsOf(bytes), 16 / bytes, width * bytes];
  const registers = range(width / lanes);
  const isAdjacent = (distance: Code): Code => scalar("i32.eq", distance, int(bytes));

  asm.loop(int(0), count, width, (first) => {
    const panel = asm.keep(plus(source, times(first, stride)), "i32");
    const remaining = asm.keep(scalar("i32.sub", count, first), "i32");
    const done = asm.keep(int(0), "i32");
    const copyUpTo = (end: Code, step: number, copy: (to: Code, from: Code) => void): void => {
      const reached = asm.loop(done, end, step, (k) => {
        const to = asm.keep(plus(target, times(k, int(rowBytes))), "i32");
        copy(to, asm.keep(plus(panel, times(k, depthStride)), "i32"));
      });
      asm.set(done, reached);
    };
    const line = (from: Code, index: number): Code => plus(from, times(stride, int(index)));

    asm.when(scalar("i32.ge_s", remaining, int(width)), () => {
      asm.when(isAdjacent(stride), () => {
        copyUpTo(depth, 1, (to, from) => {
          for (const r of registers) {
            asm.emit(access("v128.store", to, r * 16, access("v128.load", from, r * 16)));
          }
        });
      });
      asm.when(isAdjacent(depthStride), () => {
        copyUpTo(scalar("i32.and", depth, int(-lanes)), lanes, (to, from) => {
          for (const r of registers) {
            const square = range(lanes).map((i) =>
              asm.keep(access("v128.load", line(from, r * lanes + i), 0)),
            );
            transposeSquare(asm, square).forEach((row, k) => {
              asm.emit(access("v128.store", to, k * rowBytes + r * 16, row));
            });
          }
        });
      });
    });
    copyUpTo(depth, 1, (to, from) => {
      for (const r of registers) asm.emit(access("v128.store", to, r * 16, splat(asm, "i32", 0)));
      for (const i of range(width)) {
        asm.when(scalar("i32.lt_s", int(i), remaining), () => {
          const element = access(`v128.load${bits}_zero`, line(from, i), 0);
          asm.emit(access(`v128.store${bits}_lane`, to, i * bytes, element, 0));
        });
      }
    });
    asm.set(target, plus(target, times(depth, int(rowBytes))));
  });
  return asm;
}

/**
 * `(output, outputStride, left, right, rowPanels, columnPanels, depth, resume)`: multiplies packed
 * panels. With `resume` the totals go on from the output, so that the order of the sum is kept.
 */
export function assembleMultiply(bytes: ElementBytes, isFused: boolean): Assembler {
  const asm = new Assembler(8);
  const [output, outputStride, left, right, rowPanels, columnPanels, depth, resume] =
    asm.parameters;
  const lanes = bytes === 4 ? "f32x4" : "f64x2";
  const multiplyAdd = (x: Code, y: Code, total: Code): Code =>
    isFused
      ? simd(`${lanes}.relaxed_madd`, x, y, total)
      : simd(`${lanes}.add`, total, simd(`${lanes}.mul`, x, y));
  const leftStep = TILE_ROWS * bytes;
  const cells = range(TILE_ROWS).flatMap((row) => [0, 1].map((half) => ({ row, half })));

  asm.loop(int(0), rowPanels, 1, (rowPanel) => {
    const b = asm.keep(right, "i32");
    asm.loop(int(0), columnPanels, 1, (columnPanel) => {
      const a = asm.keep(plus(left, times(rowPanel, times(depth, int(leftStep)))), "i32");
      const rowAddress = (row: number): Code => {
        const down = times(plus(times(rowPanel, int(TILE_ROWS)), int(row)), outputStride);
        return plus(plus(output, down), times(columnPanel, int(TILE_BYTES)));
      };
      const totals = cells.map(() => asm.keep(splat(asm, "i32", 0)));
      asm.when(resume, () => {
        cells.forEach(({ row, half }, i) => {
          asm.set(totals[i], access("v128.load", rowAddress(row), half * 16));
        });
      });
      // Not unrolled: V8 would do all the loads first and spill them, which costs a fifth of the speed.
      asm.loop(int(0), depth, 1, () => {
        const halves = [0, 16].map((at) => asm.keep(access("v128.load", b, at)));
        for (const row of range(TILE_ROWS)) {
          const factor = asm.keep(access(`v128.load${bitsOf(bytes)}_splat`, a, row * bytes));
          halves.forEach((half, i) => {
            const total = totals[row * 2 + i];
            asm.set(total, multiplyAdd(factor, half, total));
          });
        }
        asm.set(a, plus(a, int(leftStep)));
        asm.set(b, plus(b, int(TILE_BYTES)));
      });
      cells.forEach(({ row, half }, i) => {
        asm.emit(access("v128.store", rowAddress(row), half * 16, totals[i]));
      });
    });
  });
  return asm;
}

/** Relaxed SIMD is in Chromium and Firefox, and in Node from version 22. */
export function hasFusedMultiplyAdd(): boolean {
  return WebAssembly.validate(assembleMultiply(4, true).toBytes());
}
