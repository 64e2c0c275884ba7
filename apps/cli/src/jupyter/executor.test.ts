import { expect, test } from "vitest";
import { sharedKernel } from "@halfstep/kernel/test-harness";
import { Executor } from "./executor.ts";
import { Updates } from "./updates.ts";

const kernel = sharedKernel();
const executor = new Executor(kernel);

/** The contents of the request's broadcasts, by type. */
async function execute(code: string) {
  const sent: Record<string, any[]> = {};
  await executor.execute({ code }, (type, content) => (sent[type] ??= []).push(content));
  return sent;
}

test("what is written to the process's streams is the cell's output", async () => {
  const { stream } =
    await execute(`for (const byte of Buffer.from("é")) process.stdout.write(Uint8Array.of(byte));
    await new Promise((done) => process.stderr.write("b", done))`);
  expect(stream).toEqual([
    { name: "stdout", text: "é" },
    { name: "stderr", text: "b" },
  ]);
});

test("a later cell redraws a figure in its own name, before it ends", async () => {
  const {
    display_data: [{ transient }],
  } = await execute("const p = viz.plot()");
  const { update_display_data: updates } = await execute(
    "for (const x of [1, 2, 3]) p.add('y', x, x)",
  );
  expect(updates.at(-1).transient).toEqual(transient);
  expect(updates.at(-1).data["text/plain"]).toContain("3 points");
});

test("a finished figure has a PNG, and keeps its place among the outputs", async () => {
  const sent: any[] = [];
  const code = "viz.bits(0.1); console.log('after'); tf.constant([1, 2])";
  await executor.execute({ code }, (type, content) => sent.push({ type, ...content }));
  const outputs = sent.slice(1);
  expect(outputs.map(({ type }) => type)).toEqual(["display_data", "stream", "execute_result"]);
  for (const { data, metadata } of [outputs[0], outputs[2]]) {
    const png = Buffer.from(data["image/png"], "base64");
    const { width, height } = metadata["image/png"];
    expect([png.readUInt32BE(16), png.readUInt32BE(20)]).toEqual([2 * width, 2 * height]);
  }
});

test("of a burst of updates, the first and the last are drawn", () => {
  const [updates, drawn] = [new Updates(), [] as any[]];
  for (const text of "abcd")
    updates.add("id", { "text/plain": text }, (_, { data }) => drawn.push(data));
  updates.flush();
  expect(drawn).toEqual([{ "text/plain": "a" }, { "text/plain": "d" }]);
});

test("a download is a link that holds the file, unless that is too large", async () => {
  const { display_data: shown } = await execute(
    `files.download('"<a>', "hi"); files.download("big", new Uint8Array(1e7 + 1))`,
  );
  const name = "&#34;&#60;a&#62;";
  expect(shown.map(({ data }) => data["text/html"])).toEqual([
    `<a download="${name}" href="data:application/octet-stream;base64,aGk=">Download: ${name} (2 bytes)</a>`,
    undefined,
  ]);
  expect(shown[1].data["text/plain"]).toContain("node:fs");
});

test("the next cell tells of a crash between cells, once", async () => {
  await execute("Object.defineProperty(globalThis, 'fatal', { get: () => process.exit(3) }); 0");
  await expect(kernel.lookUp(["fatal"])).rejects.toThrow("exited");
  expect((await execute("1")).stream).toEqual([
    { name: "stderr", text: expect.stringContaining("variables are lost") },
  ]);
  expect((await execute("1")).stream).toBeUndefined();
});
