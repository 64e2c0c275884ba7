import { headlessLaunchOptions } from "../scripts/browsers.js";
import { expect, Playground, test } from "./helpers.ts";

const switchOf = (app: Playground) => app.page.getByRole("combobox", { name: "Back end" });

async function chooseGpu(app: Playground) {
  await switchOf(app).selectOption("WebGPU");
  await expect(switchOf(app)).not.toHaveAccessibleDescription(/Switching/);
  await expect(switchOf(app), "These tests need a WebGPU adapter").toHaveValue("webgpu", {
    timeout: 1,
  });
}

/** Runs every cell on the CPU and then on the GPU, and expects the same text in all outputs. */
async function expectSameOnGpu(app: Playground) {
  const outputs = app.page.locator("main .outputs");
  await app.runAll();
  await expect(app.page.getByRole("table").last()).toContainText("bfloat16");
  // The views load lazily, and each takes its place in its own time.
  await expect(app.page.locator(".figure-placeholder")).toHaveCount(0);
  const onCpu = await outputs.allInnerTexts();

  await app.menu("Clear the outputs");
  await chooseGpu(app);
  await app.runAll();
  await expect.poll(() => outputs.allInnerTexts()).toEqual(onCpu);
}

test("views and printing take tensors that are on the GPU", async ({ app }) => {
  await app.open([
    `const w = new tf.Variable([1, 2], { name: "w" });
    const grown = () => w.assignAdd([1, 2]);
    const paths = viz.trajectories.record();
    grown();
    viz.tensor(w, { as: "values" });
    for (let at = 0; at < 3; at++) paths.add("run", at, { w: grown() });
    console.log(grown().reshape([2, 1]));
    console.table([{ sum: w.sum() }]);
    viz.bits(w.sum(), "float16");
    viz.plot({ x: [0, 1], y: w });
    viz.ranges({ layer: { weights: w } });
    const slope = w.sum();
    viz.trajectories((x, y) => x.mul(slope).add(y), { steps: 2 });
    viz.table([{ dtype: "bfloat16", sum: grown().sum() }]);`,
  ]);
  await expectSameOnGpu(app);
});

test("a lesson runs on WebGPU, and shows what it shows on the CPU", async ({ app }) => {
  await app.visit("?lesson=floats");
  await expectSameOnGpu(app);
});

test("the switch names the adapter, outlasts a restart and follows the cells", async ({ app }) => {
  await app.open(["console.log(tf.getBackend())", 'await tf.setBackend("cpu")']);
  await expect(switchOf(app)).toHaveValue("cpu");
  await chooseGpu(app);
  const { vendor, isSoftware } = await app.page.evaluate(async () => {
    const { info } = (await navigator.gpu.requestAdapter({ powerPreference: "high-performance" }))!;
    return { vendor: info.vendor, isSoftware: info.isFallbackAdapter };
  });
  const adapter = app.page.locator(".top-bar > .backend .adapter");
  await expect(adapter).toContainText(vendor);
  await expect(adapter.getByText("software adapter")).toHaveCount(isSoftware ? 1 : 0);

  await app.menu("Restart and run every cell");
  await expect(app.outputs(0)).toHaveText("webgpu");
  await expect(switchOf(app)).toHaveValue("cpu");
  await expect(adapter).toBeEmpty();
});

test("outputs show the GPU's values in order, and a lost device is an error in the cell", async ({
  app,
  page,
}) => {
  await app.open([
    `const { requestDevice } = GPUAdapter.prototype;
    let device;
    GPUAdapter.prototype.requestDevice = async function (options) {
      return (device = await requestDevice.call(this, options));
    };
    await tf.setBackend("webgpu");
    const w = new tf.Variable(1);
    const curve = viz.plot({ title: "Curve" });
    for (let at = 0; at < 3; at++) {
      w.assignAdd(1);
      curve.add("w", w);
      console.log({ at, w });
      console.log("then");
    }
    const unread = w.mul(10);`,
    "display([w.add(1)]); w.assignAdd(2); ({ w })",
    "device.destroy(); w.add(1); 0",
    'await tf.setBackend("webgpu"); [tf.constant(2).add(1)]',
  ]);
  await app.runAll();
  await expect(app.outputs(0)).toContainText(
    /at: 0, w: tf.Variable\(2\b.*then.*at: 1, w: tf.Variable\(3\b.*then.*Variable\(4\b.*then/s,
  );
  await expect(page.getByRole("figure", { name: "Curve" })).toHaveAccessibleDescription(/3 points/);
  await expect(app.outputs(1)).toContainText(/Tensor\(5\b.*Variable\(6\b/s);
  await expect(app.outputs(2)).toContainText("The GPU was lost");
  await expect(page.locator(".notices")).toContainText("The GPU was lost");

  await app.select(3);
  await app.press("ControlOrMeta+Enter");
  await expect(app.outputs(3)).toContainText(/Tensor\(3\b/);
  await expect(page.locator(".notices")).toBeEmpty();

  await app.select(0);
  await app.press("ControlOrMeta+Enter");
  await app.button("Variables").click();
  await expect(page.locator(".variables li", { hasText: "unread" })).toContainText("40");
});

test("with no adapter the page says why, and the CPU carries on", async ({ playwright, site }) => {
  const { executablePath } = await headlessLaunchOptions();
  const browser = await playwright.chromium.launch({ executablePath, args: ["--disable-gpu"] });
  try {
    const app = new Playground(await browser.newPage({ serviceWorkers: "block" }), site);
    await app.open(["console.log(tf.getBackend(), tf.constant(2).add(1).item())"]);
    await switchOf(app).selectOption("WebGPU");
    await expect(app.page.locator(".notices")).toContainText(/not available: no adapter/);
    await expect(switchOf(app)).toHaveValue("cpu");
    await app.runAll();
    await expect(app.outputs(0)).toHaveText("cpu 3");
  } finally {
    await browser.close();
  }
});
