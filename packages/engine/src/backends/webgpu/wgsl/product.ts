// What the ways of tiling a matrix product share. A tile is numbered by (part, ...batch, down, across).
import type { MatmulKernel } from "../../../ir/kernel.ts";
import { sizeOf } from "../../../numeric/shape.ts";
import type { Tiling } from "./tiling.ts";
import { coordinates, type Element, position } from "./work.ts";

/** A product cut into tiles of the result, and its depth into parts whose totals are added later. */
export class Product {
  readonly kernel: MatmulKernel;
  readonly parts: number;
  readonly partDepth: number;
  readonly tileCount: number;
  readonly #tile: readonly [number, number];
  readonly #grid: readonly number[];
  readonly #at: Element;

  constructor(kernel: MatmulKernel, at: Element, { tile, tilesWanted, leastDepth }: Tiling) {
    const { batch, rows, depth, columns } = kernel;
    const grid = [...batch, Math.ceil(rows / tile[0]), Math.ceil(columns / tile[1])];
    // Beyond this, adding the parts up would take longer than making them.
    const mostParts = Math.sqrt(depth);
    const wanted = Math.max(Math.min(Math.floor(tilesWanted / sizeOf(grid)), mostParts), 1);
    this.partDepth = Math.max(Math.ceil(depth / wanted / leastDepth), 1) * leastDepth;
    this.parts = Math.max(Math.ceil(depth / this.partDepth), 1);
    this.tileCount = this.parts * sizeOf(grid);
    this.kernel = kernel;
    this.#at = at;
    this.#tile = tile;
    this.#grid = grid;
  }

  get resultLength(): number {
    const { batch, rows, columns } = this.kernel;
    return sizeOf([...batch, rows, columns]);
  }

  /** Declares the `top` row and `left` column of a tile, and the depths from `first` to `end`. */
  locate(tile: string): string {
    const { batch, rows, depth, columns, left, right } = this.kernel;
    const perPart = sizeOf(this.#grid);
    return `let part = ${this.parts > 1 ? `${tile} / ${perPart}u` : "0u"};
      ${coordinates(this.#grid, `${tile} - part * ${perPart}u`)}
      let top = i${batch.length} * ${this.#tile[0]};
      let left = i${batch.length + 1} * ${this.#tile[1]};
      let first = ${this.parts > 1 ? `i32(part) * ${this.partDepth}` : "0i"};
      let end = ${this.parts > 1 ? `min(first + ${this.partDepth}, ${depth})` : `${depth}i`};
      let start0 = ${position(left, batch.length)};
      let start1 = ${position(right, batch.length)};
      let resultStart = i32(${tile} / ${sizeOf(this.#grid.slice(-2))}u) * ${rows * columns};`;
  }

  /** How an operand is laid out: its rows if it is the left one, and its columns if the right. */
  lines(operand: 0 | 1): { count: number; stride: number; depthStride: number } {
    const { rows, columns, left, right } = this.kernel;
    const [down, across] = [left, right][operand].strides.slice(-2);
    return operand === 0
      ? { count: rows, stride: down, depthStride: across }
      : { count: columns, stride: across, depthStride: down };
  }

  /** Where a line starts. A tile that hangs over the edge reads the last one again. */
  lineStart(operand: 0 | 1, line: string): string {
    const { count, stride } = this.lines(operand);
    const within = count % this.#tile[operand] === 0 ? `(${line})` : `min(${line}, ${count - 1})`;
    return `start${operand} + ${within} * (${stride})`;
  }

  read(operand: 0 | 1, lineStart: string, k: string): string {
    const place = `${lineStart} + (${k}) * (${this.lines(operand).depthStride})`;
    return `bitcast<f32>(${this.#at(operand, place)})`;
  }

  write(row: string, column: string, total: string): string {
    const { rows, columns } = this.kernel;
    const place = `resultStart + (${row}) * ${columns} + ${column}`;
    const write = `${this.parts > 1 ? `scratch[${place}]` : this.#at(2, place)} = bitcast<u32>(${total});`;
    const guards = [
      ...(rows % this.#tile[0] > 0 ? [`${row} < ${rows}`] : []),
      ...(columns % this.#tile[1] > 0 ? [`${column} < ${columns}`] : []),
    ];
    return guards.length > 0
      ? `if (${guards.map((g) => `(${g})`).join(" && ")}) { ${write} }`
      : write;
  }
}
