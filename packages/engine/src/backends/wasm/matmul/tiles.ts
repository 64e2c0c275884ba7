// The inner loops of a matrix product. Strides are compiled in, and counts are arguments.
import type { FloatFormat } from "../../../numeric/float-format.ts";
import { bytesPerElement } from "../../../numeric/host-array.ts";
import { allAxes } from "../../../numeric/shape.ts";
import { access, Assembler, type Code, int, plus, simd, times } from "../assembler.ts";
import { loadRegister, type Run, splat, storeRegister } from "../lanes.ts";
import type { BlockStrides } from "./blocks.ts";
import { type MultiplyAdd, sumRounded, type TileSum } from "./rounded-sum.ts";

export type FloatType = "f32" | "f64";

/** `width` neighbouring columns of the right operand. */
export interface Panel {
  readonly type: FloatType;
  readonly width: number;
}

/** The totals that stay in registers while a sum runs: `height` rows of one panel. */
interface Tile extends Panel {
  readonly kind: "tile";
  readonly height: number;
  readonly isFused: boolean;
  readonly accumulate: FloatFormat | undefined;
  // Strides, in elements. The columns of the panel and of the output are adjacent.
  readonly leftRows: BlockStrides;
  readonly leftDepth: BlockStrides;
  readonly rightStep: number;
  readonly outputRows: BlockStrides;
}

export const lanesOf = (type: FloatType): number => 16 / bytesPerElement(type);

/** The columns in each register. The last overlaps its neighbour, so that none is part empty. */
export function registersOf({ type, width }: Panel): Run[] {
  const count = Math.min(lanesOf(type), width);
  return allAxes(Math.ceil(width / count)).map((i) => ({
    type,
    stride: 1,
    first: Math.min(i * count, width - count),
    count,
  }));
}

export function multiplyAddFor(type: FloatType, isFused: boolean): MultiplyAdd {
  const lanes = type === "f32" ? "f32x4" : "f64x2";
  return (x, y, total) =>
    isFused
      ? simd(`${lanes}.relaxed_madd`, x, y, total)
      : simd(`${lanes}.add`, total, simd(`${lanes}.mul`, x, y));
}

/** Runs `inside` for each line of a block, on pointers to the line's start, which it may move. */
export function forEachLine(
  asm: Assembler,
  lines: Code,
  bytes: number,
  blocks: readonly (readonly [start: Code, strides: BlockStrides])[],
  inside: (...starts: Code[]) => void,
): void {
  const visit = (addresses: Code[]): void => inside(...addresses.map((at) => asm.keep(at, "i32")));
  if (blocks[0][1].line === undefined) return visit(blocks.map(([start]) => start));
  asm.loop(int(0), lines, 1, (i) =>
    visit(blocks.map(([start, { line }]) => plus(start, times(i, int(line! * bytes))))),
  );
}

/**
 * `(output, left, right, lines, rowTiles, panels, panelBytes, runs, runLength, resume)`: multiplies
 * a block of rows by a block of the depth, tile by tile. With `resume` the totals go on from the
 * output, so that the order of the sum is kept.
 */
export function assembleMultiply(tile: Tile): Assembler {
  const { type, width, height, accumulate, leftRows, leftDepth, rightStep, outputRows } = tile;
  const asm = new Assembler(10);
  const [output, left, right, lines, rowTiles, panels, panelBytes, runs, runLength, resume] =
    asm.parameters;
  const bytes = bytesPerElement(type);
  const registers = registersOf(tile);
  const positions = allAxes(height).flatMap((row) =>
    registers.map((run) => ({ ...run, first: row * outputRows.step + run.first })),
  );
  const multiplyAdd = multiplyAddFor(type, tile.isFused);
  const move = (pointer: Code, elements: number): void => asm.move(pointer, elements * bytes);
  const factorOf = (a: Code, row: number): Code =>
    access(`v128.load${bytes === 4 ? 32 : 64}_splat`, a, row * leftRows.step * bytes);

  /** Runs `addStep` on the left factors and the right ones of each step of the sums. */
  function forEachStep(factors: Code, panel: Code, addStep: (a: Code, b: Code) => void): void {
    const b = asm.keep(panel, "i32");
    forEachLine(asm, runs, bytes, [[factors, leftDepth]], (a) => {
      const end = asm.keep(plus(b, times(runLength, int(rightStep * bytes))), "i32");
      // Not unrolled: V8 would do all the loads first and spill them, which halves the speed.
      asm.repeatUntilEqual(b, end, () => {
        addStep(a, b);
        move(a, leftDepth.step);
        move(b, rightStep);
      });
    });
  }

  function sumPlainly(totals: Code[], factors: Code, panel: Code): void {
    forEachStep(factors, panel, (a, b) => {
      const columns = registers.map((run) => asm.keep(loadRegister(b, run)));
      for (const row of allAxes(height)) {
        const factor = asm.keep(factorOf(a, row));
        columns.forEach((column, i) => {
          const total = totals[row * columns.length + i];
          asm.set(total, multiplyAdd(factor, column, total));
        });
      }
    });
  }

  function roundingSum(totals: Code[], address: Code, factors: Code, panel: Code): TileSum {
    const starts = totals.map((total) => asm.keep(total));
    return (addTerm, scaled = (x) => x) => {
      totals.forEach((total, i) => asm.set(total, scaled(starts[i])));
      forEachStep(factors, panel, (a, b) => {
        for (const row of allAxes(height)) {
          const factor = asm.keep(scaled(factorOf(a, row)));
          registers.forEach((run, i) => {
            const at = row * registers.length + i;
            asm.set(totals[at], addTerm(factor, loadRegister(b, run), totals[at]));
            // The store has V8 finish one rounding before it begins the next. All at once, they spill.
            asm.emit(storeRegister(address, positions[at], totals[at]));
          });
        }
      });
    };
  }

  function multiplyTile(address: Code, factors: Code, panel: Code): void {
    const totals = positions.map(() => asm.keep(splat(asm, type, 0)));
    asm.when(resume, () =>
      positions.forEach((at, i) => asm.set(totals[i], loadRegister(address, at))),
    );
    if (accumulate === undefined) sumPlainly(totals, factors, panel);
    else
      sumRounded(
        asm,
        accumulate,
        totals,
        multiplyAdd,
        roundingSum(totals, address, factors, panel),
      );
    positions.forEach((position, i) => asm.emit(storeRegister(address, position, totals[i])));
  }

  forEachLine(
    asm,
    lines,
    bytes,
    [
      [output, outputRows],
      [left, leftRows],
    ],
    (row, factors) => {
      asm.loop(int(0), rowTiles, 1, () => {
        const [address, panel] = [row, right].map((start) => asm.keep(start, "i32"));
        asm.loop(int(0), panels, 1, () => {
          multiplyTile(address, factors, panel);
          move(address, width);
          asm.set(panel, plus(panel, panelBytes));
        });
        move(row, height * outputRows.step);
        move(factors, height * leftRows.step);
      });
    },
  );
  return asm;
}

/** Relaxed SIMD is in Chromium and Firefox, and in Node from version 22. */
export function hasFusedMultiplyAdd(): boolean {
  const asm = new Assembler(0);
  const zero = splat(asm, "f32", 0);
  asm.keep(simd("f32x4.relaxed_madd", zero, zero, zero));
  return WebAssembly.validate(asm.toBytes());
}
