import { expect, test } from "vitest";
import { printed, resultOf, shown, testKernel } from "../../test/harness.ts";
import { CONTROL_MIME, DOWNLOAD_MIME, PROGRESS_MIME } from "../index.ts";

const CONTROLS = `[ui.slider("Rate", { min: 0.001, max: 1, value: 0.1, scale: "log" }),
  ui.select("Dtype", ["float16", "bfloat16"]), ui.toggle("On"), ui.toggle("On")]`;

test("controls give their defaults, and then where they were moved", async () => {
  const kernel = testKernel();
  const first = await kernel.execute(CONTROLS);
  expect(resultOf(first)).toBe("[ 0.1, 'float16', false, false ]");
  const [rate, dtype, , second] = shown(first, CONTROL_MIME).map(({ id }) => id);
  const controls = { [rate]: 0.5, [dtype]: "bfloat16", [second]: true };
  const moved = await kernel.execute(CONTROLS, { controls });
  expect(resultOf(moved)).toBe("[ 0.5, 'bfloat16', false, true ]");
  expect(shown(moved, CONTROL_MIME)[0]).toMatchObject({ id: rate, value: 0.5, scale: "log" });

  const edited = CONTROLS.replace("max: 1", "max: 0.2").replace('"bfloat16"', '"float32"');
  expect(resultOf(await kernel.execute(edited, { controls }))).toBe(
    "[ 0.1, 'float16', false, true ]",
  );
});

test("a mistaken call says what is wrong", async () => {
  const kernel = testKernel();
  for (const [code, message] of [
    ["ui.slider({ min: 0 })", "takes a label first"],
    ["ui.slider('a', { min: 2 })", "min must be below max, not 2 and 1"],
    ["ui.slider('a', { value: 3 })", "the value 3 is not between 0 and 1"],
    ["ui.slider('a', { scale: 'log' })", "a log scale needs a positive min"],
    ["ui.select('a', [])", "the options must be a list"],
    ["ui.select('a', [1], { value: 2 })", "2 is not one of the options"],
    ["ui.progress()", "it takes the total first"],
    ["files.download('a', {})", "needs text or bytes"],
    ["await files.text('a')", 'There is no file named "a". There are no files.'],
    ["display.html(1)", "display.html needs a string"],
  ]) {
    expect((await kernel.execute(code)).error?.message, code).toContain(message);
  }
});

test("a progress bar moves during a loop that never yields, and ends full", async () => {
  const kernel = testKernel();
  const finished = await kernel.execute("for (const _ of ui.progress(1e5, { label: 'Steps' }));");
  expect(shown(finished, "text/plain")).toEqual(["Steps 100000/100000"]);
  const note = await new Promise((resolve) => {
    void kernel.execute(
      "const bar = ui.progress(9); bar.update(2); bar.update(3, 'loss 1'); for (;;);",
      {
        onOutputsChange(outputs) {
          const [bar] = shown({ outputs }, PROGRESS_MIME);
          if (bar.value === 3) resolve(bar.note);
        },
      },
    );
  });
  expect(note).toBe("loss 1");
});

test("a later cell can move an earlier cell's display", async () => {
  const kernel = testKernel();
  let text;
  await kernel.execute("const bar = ui.progress(2)", {
    onOutputsChange: (outputs) => ([text] = shown({ outputs }, "text/plain")),
  });
  expect((await kernel.execute("bar.update(1)")).outputs).toEqual([]);
  expect(text).toBe("1/2");
});

test("a figure at the end of a cell is shown once", async () => {
  const { outputs } = await testKernel().execute("viz.plot({ loss: [3, 2, 1] })");
  expect(outputs).toMatchObject([{ output_type: "display_data" }]);
});

test("display keeps its place among console lines", async () => {
  const reply = await testKernel().execute(`display({ a: 1 }); console.log("between");
    display.markdown("*b*"); display.mime({ "application/json": { c: 1 } })`);
  expect(reply.outputs).toMatchObject([
    { data: { "text/plain": "{ a: 1 }" } },
    { text: "between\n" },
    { data: { "text/markdown": "*b*" } },
    { data: { "application/json": { c: 1 } } },
  ]);
});

test("files come in, and downloads go out", async () => {
  const contents = new TextEncoder().encode("\uFEFFé");
  const kernel = testKernel({
    files: { list: () => ["a.txt"], read: (name) => (name === "a.txt" ? contents : undefined) },
  });
  const reply =
    await kernel.execute(`files.download("out.bin", (await files.bytes("a.txt")).subarray(3));
    [await files.list(), await files.text("a.txt")]`);
  expect(resultOf(reply)).toBe("[ [ 'a.txt' ], 'é' ]");
  const [download] = shown(reply, DOWNLOAD_MIME);
  expect(download).toMatchObject({ name: "out.bin", bytes: 2 });
  expect(kernel.download(download.id)).toEqual(new Uint8Array([0xc3, 0xa9]));
  expect((await kernel.execute("files.bytes('b')")).error?.message).toContain("There are: a.txt.");
});

test("the console has Node's methods", async () => {
  const reply = await testKernel()
    .execute(`console.group("%s=%d", "a", 1); console.count(); console.groupEnd();
    console.table([{ a: 1 }, { b: "x" }]); console.assert(false, "why")`);
  expect(printed(reply).split("\n")).toEqual([
    "a=1",
    "  default: 1",
    "┌─────────┬───┬─────┐",
    "│ (index) │ a │ b   │",
    "├─────────┼───┼─────┤",
    "│ 0       │ 1 │     │",
    "│ 1       │   │ 'x' │",
    "└─────────┴───┴─────┘",
    "",
  ]);
  expect(printed(reply, "stderr")).toBe("Assertion failed: why\n");
});
