import type {
  FoldKernel,
  GatherKernel,
  Kernel,
  MapKernel,
  ScatterKernel,
} from "../../../ir/kernel.ts";
import { sizeOf } from "../../../numeric/shape.ts";
import { emitBody, literal } from "./expressions.ts";
import { emitMatmul } from "./matmul.ts";
import { coordinates, type Element, position, type Work } from "./work.ts";

function emitMap({ shape, inputs, counters, outputs, body }: MapKernel, at: Element): Work {
  const { code, results } = emitBody(body);
  const lines = [
    coordinates(shape),
    ...inputs.map((input, i) => `let p${i} = ${at(i, position(input))};`),
    ...counters.map(
      (counter, i) => `let p${inputs.length + i} = bitcast<u32>(${position(counter)});`,
    ),
    code,
    ...outputs.map((output, i) => `${at(inputs.length + i, position(output))} = ${results[i]};`),
  ];
  return { threads: sizeOf(shape), code: lines.join("\n") };
}

function emitFold(kernel: FoldKernel, at: Element): Work {
  const { shape, steps, inputs, output, running } = kernel;
  const { code, results } = emitBody(kernel.body);
  const write = `${at(inputs.length, position(output, running ? undefined : shape.length))} = p0;`;
  const lines = [
    coordinates(shape),
    `var p0 = ${literal(output.type, kernel.initial as number)};`,
    ...steps.map((size, step) => {
      const i = `i${shape.length + step}`;
      return `for (var ${i} = 0; ${i} < ${size}; ${i}++) {`;
    }),
    ...inputs.map((input, i) => `let p${i + 1} = ${at(i, position(input))};`),
    code,
    `p0 = ${results[0]};`,
    running ? write : "",
    "}".repeat(steps.length),
    running ? "" : write,
  ];
  return { threads: sizeOf(shape), code: lines.join("\n") };
}

function emitGather(
  { type, outer, extent, count, inner, missing }: GatherKernel,
  at: Element,
): Work {
  const code = `${coordinates([outer, count, inner])}
    let index = ${at(1, "i1")};
    let picked = ${at(0, `(i0 * ${extent} + i32(index)) * ${inner} + i2`)};
    ${at(2, "i32(thread)")} = select(${literal(type, missing as number)}, picked, index < ${extent}u);`;
  return { threads: outer * count * inner, code };
}

/** Every thread of a column reads all the indices, so more of them would mostly repeat that. */
const MOST_THREADS_IN_COLUMN = 32;

/** One thread owns each place of the table, so repeated indices apply in turn, as on the CPU. */
function emitScatter({ outer, extent, count, inner, body }: ScatterKernel, at: Element): Work {
  const owners = Math.max(Math.min(MOST_THREADS_IN_COLUMN, extent, count), 1);
  const { code, results } = emitBody(body);
  const slot = at(2, `(i0 * ${extent} + i32(index)) * ${inner} + i2`);
  return {
    threads: outer * owners * inner,
    code: `${coordinates([outer, owners, inner])}
      for (var row = 0; row < ${count}; row++) {
        let index = ${at(0, "row")};
        if (index >= ${extent}u || i32(index % ${owners}u) != i1) { continue; }
        let p0 = ${slot};
        let p1 = ${at(1, `(i0 * ${count} + row) * ${inner} + i2`)};
        ${code}
        ${slot} = ${results[0]};
      }`,
  };
}

export function emitWork(kernel: Exclude<Kernel, { kind: "host" }>, at: Element): Work {
  switch (kernel.kind) {
    case "map":
      return emitMap(kernel, at);
    case "fold":
      return emitFold(kernel, at);
    case "matmul":
      return emitMatmul(kernel, at);
    case "gather":
      return emitGather(kernel, at);
    case "scatter":
      return emitScatter(kernel, at);
  }
}
