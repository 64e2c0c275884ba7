import QuickLRU from "quick-lru";
import { arithmeticOf, type Kernel, type MatmulKernel, matmulAsFold } from "../../ir/kernel.ts";
import { sizeOf } from "../../numeric/shape.ts";
import type { Heap, WasmKernel } from "./heap.ts";
import { canVectorize } from "./expressions.ts";
import { assembleFold, assembleMap } from "./loops.ts";
import { packedMatmul } from "./matmul.ts";

type SimdKernel = Extract<Kernel, { kind: "map" | "fold" | "matmul" }>;

/** A stack of many tensors is a copy for each, and a module for each would cost far more. */
const LONGEST_JS_COPY = 32;

export function hasSimdForm(kernel: Kernel): kernel is SimdKernel {
  if (kernel.kind === "matmul") return true;
  if (
    kernel.kind === "map" &&
    arithmeticOf(kernel) === 0 &&
    sizeOf(kernel.shape) <= LONGEST_JS_COPY
  )
    return false;
  return (kernel.kind === "map" || kernel.kind === "fold") && canVectorize(kernel.body);
}

/** Packing pays only when each packed element is used several times. */
function isWorthPacking({ rows, depth, columns }: MatmulKernel): boolean {
  return rows > 1 && columns > 1 && depth > 0;
}

function compile(heap: Heap, kernel: SimdKernel, isFused: boolean): WasmKernel {
  if (kernel.kind === "matmul") {
    return isWorthPacking(kernel)
      ? packedMatmul(heap, kernel, isFused)
      : compile(heap, matmulAsFold(kernel), isFused);
  }
  const assembler = kernel.kind === "map" ? assembleMap(kernel) : assembleFold(kernel);
  const run = assembler.instantiate(heap.memory);
  return { workspaceBytes: 0, run: (addresses) => run(...addresses) };
}

/** JSON would write NaN and both infinities alike, and -0 as 0. */
function keepSpecialNumbers(_key: string, value: unknown): unknown {
  if (typeof value !== "number") return value;
  return Object.is(value, -0) ? "-0" : Number.isFinite(value) ? value : String(value);
}

const compiled = new QuickLRU<string, WasmKernel>({ maxSize: 512 });

/** With `isFused`, a packed product rounds each multiplication and addition together. */
export function compileToWasm(heap: Heap, kernel: SimdKernel, isFused: boolean): WasmKernel {
  const key = JSON.stringify([kernel, isFused], keepSpecialNumbers);
  const known = compiled.get(key);
  if (known !== undefined) return known;
  const fresh = compile(heap, kernel, isFused);
  compiled.set(key, fresh);
  return fresh;
}
