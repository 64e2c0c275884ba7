import type { MatmulKernel } from "../../../ir/kernel.ts";
import { allAxes, sizeOf } from "../../../numeric/shape.ts";
import { coordinates, type Element, position, type Work } from "./work.ts";

/** Enough threads to keep a GPU's cores busy come before a larger tile. */
const THREADS_WANTED = 4096;

/** Each thread keeps a tile of the result in registers, so that one load serves several products. */
export function emitMatmul(kernel: MatmulKernel, at: Element): Work {
  const { batch, rows, depth, columns, left, right } = kernel;
  const side = sizeOf([...batch, rows, columns]) >= 64 * THREADS_WANTED ? 8 : 4;
  const [height, width] = [Math.min(side, rows), Math.min(side, columns)];
  const grid = [...batch, Math.ceil(rows / height), Math.ceil(columns / width)];
  const [rowStride, leftStep] = left.strides.slice(-2);
  const [rightStep, columnStride] = right.strides.slice(-2);
  const [down, across] = [allAxes(height), allAxes(width)];
  const cells = down.flatMap((r) => across.map((c) => [r, c]));
  const lines = [
    coordinates(grid),
    `let row = i${batch.length} * ${height};`,
    `let column = i${batch.length + 1} * ${width};`,
    // A tile that hangs over the edge reads the last line again, and does not write it.
    ...down.map(
      (r) =>
        `let a${r} = ${position(left, batch.length)} + min(row + ${r}, ${rows - 1}) * (${rowStride});`,
    ),
    ...across.map(
      (c) =>
        `let b${c} = ${position(right, batch.length)} + min(column + ${c}, ${columns - 1}) * (${columnStride});`,
    ),
    ...cells.map(([r, c]) => `var t${r}_${c} = 0.0f;`),
    `for (var k = 0; k < ${depth}; k++) {`,
    ...down.map((r) => `let x${r} = bitcast<f32>(${at(0, `a${r} + k * (${leftStep})`)});`),
    ...across.map((c) => `let y${c} = bitcast<f32>(${at(1, `b${c} + k * (${rightStep})`)});`),
    ...cells.map(([r, c]) => `t${r}_${c} += x${r} * y${c};`),
    `}`,
    `let corner = (i32(thread / ${sizeOf(grid.slice(-2))}u) * ${rows} + row) * ${columns} + column;`,
    ...cells.map(([r, c]) => {
      const write = `${at(2, `corner + ${r * columns + c}`)} = bitcast<u32>(t${r}_${c});`;
      const mayHang =
        (rows % height > 0 && r >= rows % height) || (columns % width > 0 && c >= columns % width);
      return mayHang
        ? `if (row + ${r} < ${rows} && column + ${c} < ${columns}) { ${write} }`
        : write;
    }),
  ];
  return { threads: sizeOf(grid), code: lines.join("\n") };
}
