import type { BufferSpec, Step } from "../../../ir/program.ts";
import { HIDDEN_ZERO } from "./expressions.ts";
import { emitWork } from "./kernels.ts";
import { withLibrary } from "./library.ts";
import type { Element, Pass, Target, Work } from "./work.ts";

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
  neverWritten: 7,
  length: 8,
};

export interface Shader {
  readonly source: string;
  readonly workgroups: readonly [number, number];
}

/** A step's shaders, in running order, and the buffers that they all bind. */
export interface StepShaders {
  readonly shaders: readonly Shader[];
  /** The program's buffers that are bound as they are, from binding 1. The status is binding 0. */
  readonly bound: readonly number[];
  /** Those that must share the last binding, as a shader may have as few as eight, and where. */
  readonly packed: ReadonlyMap<number, number>;
  readonly packedLength: number;
  /** The length of a last binding that the passes have to themselves, if they need one. */
  readonly scratchLength?: number;
}

function emitCheck(length: number, at: Element): Pass {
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

interface Binding {
  readonly name: string;
  readonly isWritten: boolean;
  readonly element?: string;
}

function shaderOf(pass: Pass, bindings: readonly Binding[], isCheck: boolean): Shader {
  const { threads, code, workgroup } = pass;
  const size = workgroup?.size ?? WORKGROUP_SIZE;
  const groups = Math.ceil(threads / size);
  const rows = Math.max(Math.ceil(groups / MOST_WORKGROUPS), 1);
  const columns = Math.ceil(groups / rows);
  const status = isCheck
    ? `var<storage, read_write> status: array<atomic<u32>, ${STATUS.length}>;`
    : `var<uniform> status: array<vec4u, ${STATUS.length / 4}>;`;
  const word = (at: number): string => `status[${at >> 2}][${at & 3}]`;
  const declarations = bindings.map(
    ({ name, isWritten, element = "u32" }, i) =>
      `@group(0) @binding(${i + 1}) var<storage, ${isWritten ? "read_write" : "read"}> ${name}: array<${element}>;`,
  );
  // A workgroup leaves as one, or its barriers would not be met by all.
  const isSpare = workgroup ? `groupIndex >= ${groups}u` : `thread >= ${threads}u`;
  // Once a check has failed nothing more is written, so variables stay as they were.
  const source = `@group(0) @binding(0) ${status}
    ${declarations.join("\n")}
    ${workgroup?.memory ?? ""}
    @compute @workgroup_size(${size})
    fn main(@builtin(workgroup_id) id: vec3u, @builtin(local_invocation_index) localIndex: u32) {
      ${bindings.map(({ name }) => `_ = &${name};`).join(" ")}
      let groupIndex = id.x + id.y * ${columns}u;
      let thread = groupIndex * ${size}u + localIndex;
      if (${isSpare}${isCheck ? "" : ` || ${word(STATUS.failures)} != 0u`}) { return; }
      ${isCheck ? "" : `let ${HIDDEN_ZERO} = ${word(STATUS.neverWritten)};`}
      ${code}
    }`;
  return { source: withLibrary(source), workgroups: [columns, rows] };
}

export function shadersFor(
  step: Step,
  specs: readonly BufferSpec[],
  target: Target & { mostBindings: number },
): StepShaders {
  const { mostBindings } = target;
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
  const { passes, scratch }: Work = isCheck
    ? { passes: [emitCheck(specs[buffers[0]].length, at)] }
    : emitWork(kernel, at, target);
  const bindings = bound.map((buffer, i): Binding => ({
    name: `buffer${i}`,
    isWritten: written.has(buffer),
  }));
  if (packed.size > 0) bindings.push({ name: `buffer${bound.length}`, isWritten: true });
  if (scratch !== undefined)
    bindings.push({
      name: "scratch",
      isWritten: true,
      element: scratch.isAtomic ? "atomic<u32>" : "u32",
    });
  const shaders = passes.map((pass) => shaderOf(pass, bindings, isCheck));
  return { shaders, bound, packed, packedLength, scratchLength: scratch?.length };
}
