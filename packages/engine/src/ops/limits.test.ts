import { spawnSync } from "node:child_process";
import { fileURLToPath } from "node:url";
import { expect, test } from "vitest";
import * as tf from "../index.ts";

const PROBES = fileURLToPath(new URL("../../test/limit-probes.ts", import.meta.url));

test(
  "past a limit comes an error with the op's name and the user's shapes, on a small heap",
  { timeout: 120_000 },
  () => {
    const flags = ["--max-old-space-size=256", "--import=tsx"];
    const child = spawnSync(process.execPath, [...flags, PROBES], {
      encoding: "utf8",
      timeout: 110_000,
    });
    expect(child.status, child.stderr.slice(-2000)).toBe(0);
    const reports = child.stdout.trim().split("\n");
    expect(reports.length).toBeGreaterThan(150);
    for (const { call, name, expected, error } of reports.map((line) => JSON.parse(line))) {
      if (name === undefined) {
        expect.soft(error, call).toBeUndefined();
        continue;
      }
      // No second "name:" may follow, which would be that of an op inside.
      expect.soft(error, call).toMatch(new RegExp(`^ResourceExhaustedError: ${name}: [^:]*limit`));
      for (const each of expected) {
        expect
          .soft(error, call)
          .toContain(Array.isArray(each) ? `[${each.join(", ")}]` : `${each}`);
      }
    }
  },
);

test("a size that int32 cannot hold does not wrap", () => {
  const empty = tf.zeros([2 ** 32, 0]);
  expect(() => tf.shape(empty)).toThrow(/^shape: int32 cannot hold/);
  expect(tf.shape(empty, "int64").arraySync()).toEqual([2n ** 32n, 0n]);
});

test("a composite op's other mistakes name it, and no op inside", () => {
  const x = tf.zeros([2, 3]);
  expect(() => tf.matvec(x, [1, 2])).toThrow(/^matvec: cannot multiply \[2, 3\] by \[2\]:/);
  expect(() => tf.nn.biasAdd(x, [1, 2])).toThrow(/^biasAdd: shapes \[2, 3\] and \[2\] do not/);
  expect(() => tf.addN([x, tf.zeros([2])])).toThrow(/^addN: shapes \[2, 3\] and \[2\] do not/);
  expect(() => tf.norm(x, 5)).toThrow(/^norm: axis 5 is out of range/);
});
