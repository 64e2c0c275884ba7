import QuickLRU from "quick-lru";
import { type Kernel, type MatmulKernel, matmulAsFold } from "../../ir/kernel.ts";
import type { Heap, WasmKernel } from "./heap.ts";
import { canVectorize } from "./expressions.ts";
import { assembleFold, assembleMap } from "./loops.ts";
import { packedMatmul } from "./matmul.ts";

type SimdKernel = Extract<Kernel, { kind: "map" | "fold" | "matmul" }>;

export function hasSimdForm(kernel: Kernel): kernel is SimdKernel {
  if (kernel.kind === "matmul") return true;
  return (kernel.kind === "map" || kernel.kind === "fold") && canVectorize(kernel.body);
}

/** Packing pays only when each packed element is used several times. */
function isWorthPacking({ rows, depth, columns }: MatmulKernel): boolean {
  return rows > 1 && columns > 1 && depth > 0;
}

function compile(heap: Heap, kernel: SimdKernel): WasmKernel {
  if (kernel.kind === "matmul") {
    return isWorthPacking(kernel)
      ? packedMatmul(heap, kernel)
      : compile(heap, matmulAsFold(kernel));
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

export function compileToWasm(heap: Heap, kernel: SimdKernel): WasmKernel {
  const key = JSON.stringify(kernel, keepSpecialNumbers);
  const known = compiled.get(key);
  if (known !== undefined) return known;
  const fresh = compile(heap, kernel);
  compiled.set(key, fresh);
  return fresh;
}
