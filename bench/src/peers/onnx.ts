import * as ort from "onnxruntime-web/wasm";
import type { Library } from "./workloads.ts";

/** A protobuf field that holds bytes or a message, of under 128 bytes. */
function field(number: number, ...parts: (string | number[])[]): number[] {
  const bytes = parts.flatMap((part) =>
    typeof part === "string" ? [...new TextEncoder().encode(part)] : part,
  );
  return [(number << 3) | 2, bytes.length, ...bytes];
}

const smallInteger = (number: number, value: number): number[] => [number << 3, value];
const floatTensor = (name: string): number[] => [
  ...field(1, name),
  ...field(2, field(1, smallInteger(1, 1))),
];

/** An ONNX model of one node, c = MatMul(a, b). */
const MATMUL_MODEL = Uint8Array.from([
  ...smallInteger(1, 8),
  ...field(
    7,
    field(1, field(1, "a"), field(1, "b"), field(2, "c"), field(4, "MatMul")),
    field(2, "product"),
    field(11, floatTensor("a")),
    field(11, floatTensor("b")),
    field(12, floatTensor("c")),
  ),
  ...field(8, smallInteger(2, 13)),
]);

/** It does not train, so it takes part in the products alone. */
export function onnxRuntime(): Library {
  ort.env.wasm.numThreads = 1;
  return {
    name: "onnxruntime-web",
    async matmul(left, right) {
      const session = await ort.InferenceSession.create(MATMUL_MODEL);
      const [a, b] = [left, right].map(({ values, shape }) => new ort.Tensor(values, shape));
      return async () => (await session.run({ a, b })).c.data[0] as number;
    },
  };
}
