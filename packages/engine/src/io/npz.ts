import { zipSync } from "fflate/browser";
import { labelled } from "../core/apply.ts";
import type { Tensor } from "../core/tensor.ts";
import { describe } from "../numeric/describe.ts";
import { checkBoolean, readOptions } from "../numeric/options.ts";
import { checkMemory } from "./binary.ts";
import {
  type Bytes,
  checkLimit,
  damaged,
  MAX_BYTES,
  type NamedTensors,
  toBytes,
  toNamedTensors,
} from "./input.ts";
import { parseNpy, type StoredArray, toStoredTensor, writeNpy } from "./npy.ts";
import { listZip, unpack } from "./zip.ts";

/** Folders, and what macOS adds to an archive. */
const NOT_DATA = /\/$|^__MACOSX\/|(^|\/)\.DS_Store$/;

/** The tensors in a NumPy .npz file, deflated or not, by name. */
export function decodeNpz(bytes: Bytes): Record<string, Tensor> {
  return labelled("decodeNpz", () => {
    const arrays = new Map<string, StoredArray>();
    for (const entry of listZip(toBytes(bytes))) {
      if (NOT_DATA.test(entry.name)) continue;
      const name = entry.name.replace(/\.npy$/, "");
      if (arrays.has(name)) throw damaged(`two arrays are named ${describe(name)}`);
      arrays.set(
        name,
        labelled(describe(entry.name), () => parseNpy(unpack(entry))),
      );
    }
    checkMemory([...arrays.values()]);
    return Object.fromEntries([...arrays].map(([name, array]) => [name, toStoredTensor(array)]));
  });
}

/** The bytes of an .npz file, with each tensor as `encodeNpy` writes it. `compress` deflates them. */
export function encodeNpz(
  tensors: NamedTensors,
  options?: { compress?: boolean },
): Uint8Array<ArrayBuffer> {
  const { compress } = readOptions("encodeNpz", options, ["compress"]);
  const level = checkBoolean("encodeNpz", "compress", compress) ? 6 : 0;
  return labelled("encodeNpz", () => {
    let total = 0;
    const files = toNamedTensors(tensors).map(([name, tensor]) => {
      const file = labelled(describe(name), () => writeNpy(tensor));
      checkLimit("the file would have", (total += file.length), MAX_BYTES, "bytes");
      return [`${name}.npy`, file] as const;
    });
    // With a fixed date, the same tensors give the same bytes.
    return zipSync(Object.fromEntries(files), { level, mtime: new Date(1980, 0, 1, 12) });
  });
}
