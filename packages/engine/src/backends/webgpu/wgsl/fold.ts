import type { FoldKernel } from "../../../ir/kernel.ts";
import { sizeOf } from "../../../numeric/shape.ts";
import { emitBody, literal } from "./expressions.ts";
import { coordinates, type Element, type Pass, position, type Work } from "./work.ts";

/** A shorter fold is over before a second dispatch would have begun. */
const LEAST_STEPS_TO_DEAL = 256;
const ORDERLESS = new Set(["add", "min", "max", "and", "or"]);

/** Whether the body merges two totals as well as it takes in an element, in any order. */
function isOrderless({ running, inputs, output, body }: FoldKernel): boolean {
  const work = body.instructions.filter(({ op }) => op !== "parameter");
  const isSameType = inputs.length === 1 && inputs[0].type === output.type;
  return !running && isSameType && work.length === 1 && ORDERLESS.has(work[0].op);
}

function loopsOver({ shape, steps }: FoldKernel): string[] {
  return steps.map((size, step) => {
    const i = `i${shape.length + step}`;
    return `for (var ${i} = 0; ${i} < ${size}; ${i}++) {`;
  });
}

/** Folds `elements` into `p0` inside the loops, and runs `each` after every step. */
function folding(kernel: FoldKernel, loops: string[], elements: string[], each = ""): string {
  const { code, results } = emitBody(kernel.body);
  return [
    `var p0 = ${literal(kernel.output.type, kernel.initial as number)};`,
    ...loops,
    ...elements.map((element, i) => `let p${i + 1} = ${element};`),
    code,
    `p0 = ${results[0]};`,
    each,
    "}".repeat(loops.length),
  ].join("\n");
}

/**
 * Splits the longest loop among partial totals, and then merges those. That gives a GPU threads to
 * run, and keeps each float32 total short enough to stay accurate.
 */
function dealtFold(kernel: FoldKernel, at: Element): Work {
  const { shape, steps, inputs, output } = kernel;
  const longest = steps.indexOf(Math.max(...steps));
  const partials = Math.min(steps[longest], 2 ** Math.floor(Math.log2(sizeOf(steps)) / 2));
  const count = sizeOf(shape);
  const axis = shape.length + longest;
  const loops = loopsOver(kernel).with(
    longest,
    `for (var i${axis} = i32(partialIndex); i${axis} < ${steps[longest]}; i${axis} += ${partials}) {`,
  );
  // Neighbouring threads should read neighbouring elements.
  const { strides } = inputs[0];
  const [partialIndex, total] =
    Math.abs(strides[axis]) < Math.abs(strides[shape.length - 1])
      ? [`thread % ${partials}u`, `thread / ${partials}u`]
      : [`thread / ${count}u`, `thread % ${count}u`];
  const foldPartials: Pass = {
    threads: count * partials,
    code: `let partialIndex = ${partialIndex};
      let total = ${total};
      ${coordinates(shape, "total")}
      ${folding(kernel, loops, [at(0, position(inputs[0]))])}
      scratch[partialIndex * ${count}u + total] = p0;`,
  };
  const everyPartial = `for (var partialIndex = 0u; partialIndex < ${partials}u; partialIndex++) {`;
  const merge: Pass = {
    threads: count,
    code: `${coordinates(shape)}
      ${folding(kernel, [everyPartial], [`scratch[partialIndex * ${count}u + thread]`])}
      ${at(1, position(output, shape.length))} = p0;`,
  };
  return { passes: [foldPartials, merge], scratch: { length: count * partials } };
}

export function emitFold(kernel: FoldKernel, at: Element): Work {
  const { shape, steps, inputs, output, running } = kernel;
  if (sizeOf(steps) >= LEAST_STEPS_TO_DEAL && isOrderless(kernel)) return dealtFold(kernel, at);
  const elements = inputs.map((input, i) => at(i, position(input)));
  const write = `${at(inputs.length, position(output, running ? undefined : shape.length))} = p0;`;
  const code = `${coordinates(shape)}
    ${folding(kernel, loopsOver(kernel), elements, running ? write : "")}
    ${running ? "" : write}`;
  return { passes: [{ threads: sizeOf(shape), code }] };
}
