import type { BufferSpec, Step } from "../../../ir/program.ts";
import { emitWork } from "./kernels.ts";
import { withLibrary } from "./library.ts";
import type { Element, Work } from "./work.ts";

const WORKGROUP_SIZE = 64;
/** The least that WebGPU allows along one dimension of a dispatch. */
const MOST_WORKGROUPS = 65_535;

/** The words of the status buffer, where a check on the GPU leaves what it found. */
export const STATUS = {
  failures: 0,
  runningCheck: 1,
  failedCheck: 2,
  position: 3,
  value: 4,
  length: 8,
};

export interface Shader {
  readonly source: string;
  readonly workgroups: readonly [number, number];
  /** The program's buffers that are bound as they are, from binding 1. The status is binding 0. */
  readonly bound: readonly number[];
  /** Those that must share the last binding, as a shader may have as few as eight, and where. */
  readonly packed: ReadonlyMap<number, number>;
  readonly packedLength: number;
}

function emitCheck(length: number, at: Element): Work {
  const set = (word: number, value: string): string => `atomicStore(&status[${word}], ${value});`;
  return {
    threads: length,
    code: `if (${at(0, "i32(thread)")} != 0u && atomicAdd(&status[${STATUS.failures}], 1u) == 0u) {
      ${set(STATUS.failedCheck, `atomicLoad(&status[${STATUS.runningCheck}])`)}
      ${set(STATUS.position, "thread")}
      ${set(STATUS.value, at(1, "i32(thread)"))}
    }`,
  };
}

export function shaderFor(step: Step, specs: readonly BufferSpec[], mostBindings: number): Shader {
  const { kernel, buffers, readCount } = step;
  const written = new Set(buffers.slice(readCount));
  const distinct = [...new Set(buffers)];
  const largestFirst = distinct.toSorted((a, b) => specs[b].length - specs[a].length);
  const bound =
    distinct.length <= mostBindings ? distinct : largestFirst.slice(0, mostBindings - 1);
  const packed = new Map<number, number>();
  let packedLength = 0;
  for (const buffer of distinct.filter((each) => !bound.includes(each))) {
    packed.set(buffer, packedLength);
    packedLength += specs[buffer].length;
  }
  const at: Element = (operand, position) => {
    const offset = packed.get(buffers[operand]);
    if (offset === undefined) return `buffer${bound.indexOf(buffers[operand])}[${position}]`;
    return `buffer${bound.length}[${offset} + ${position}]`;
  };

  const isCheck = kernel.kind === "host";
  const { threads, code } = isCheck
    ? emitCheck(specs[buffers[0]].length, at)
    : emitWork(kernel, at);
  const groups = Math.ceil(threads / WORKGROUP_SIZE);
  const rows = Math.max(Math.ceil(groups / MOST_WORKGROUPS), 1);
  const columns = Math.ceil(groups / rows);
  const isWritable = [
    ...bound.map((buffer) => written.has(buffer)),
    ...(packed.size > 0 ? [true] : []),
  ];
  const declarations = isWritable.map(
    (writes, i) =>
      `@group(0) @binding(${i + 1}) var<storage, ${writes ? "read_write" : "read"}> buffer${i}: array<u32>;`,
  );
  // Once a check has failed nothing more is written, so variables stay as they were.
  const source = `@group(0) @binding(0) ${
    isCheck
      ? `var<storage, read_write> status: array<atomic<u32>, ${STATUS.length}>;`
      : "var<uniform> failures: u32;"
  }
    ${declarations.join("\n")}
    @compute @workgroup_size(${WORKGROUP_SIZE}) fn main(@builtin(global_invocation_id) id: vec3<u32>) {
      ${isWritable.map((_, i) => `_ = &buffer${i};`).join(" ")}
      let thread = id.x + id.y * ${columns * WORKGROUP_SIZE}u;
      if (thread >= ${threads}u${isCheck ? "" : " || failures != 0u"}) { return; }
      ${code}
    }`;
  return { source: withLibrary(source), workgroups: [columns, rows], bound, packed, packedLength };
}
