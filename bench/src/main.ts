// `npm run bench` runs every benchmark, and `npm run bench -- mlp page` those named.
import os from "node:os";

const BENCHMARKS: Record<string, () => Promise<object[]>> = {
  mlp: async () => (await import("./mlp/index.ts")).measureMlp(),
  sparse: async () => (await import("./sparse.ts")).measureSparse(),
};

function toThreeDigits(row: object): object {
  const shorten = (value: unknown): unknown =>
    typeof value === "number" ? Number(value.toPrecision(3)) : value;
  return Object.fromEntries(Object.entries(row).map(([key, value]) => [key, shorten(value)]));
}

const asked = process.argv.slice(2);
const unknown = asked.find((name) => !Object.hasOwn(BENCHMARKS, name));
if (unknown !== undefined) {
  console.error(
    `There is no benchmark "${unknown}". Choose from ${Object.keys(BENCHMARKS).join(", ")}.`,
  );
  process.exit(2);
}

console.log(
  `${os.cpus()[0].model}, ${os.availableParallelism()} cores, Node ${process.versions.node}`,
);
for (const name of asked.length > 0 ? asked : Object.keys(BENCHMARKS)) {
  console.log(`\n${name}`);
  console.table((await BENCHMARKS[name]()).map(toThreeDigits));
}
