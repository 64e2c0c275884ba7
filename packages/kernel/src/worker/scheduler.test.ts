import { expect, test, vi } from "vitest";
import { compileCell } from "../compile/compile.ts";
import { RUNTIME } from "../compile/runtime-name.ts";
import { Interrupt, Run } from "./run.ts";
import { Scheduler } from "./scheduler.ts";

const clock = vi.hoisted(() => ({ time: 0 }));
vi.mock("./clock.ts", () => ({ now: () => clock.time }));

const TURN_MS = 100;

// `native` stands for a call that cannot be stopped, such as sorting a million numbers.
test.for([
  "for (;;) native()",
  "{ const step = () => native(); for (;;) step() }",
  "{ const id = (x) => x; for (;;) { for (let i = 0; i < 3; i++) id(i); native() } }",
])("slow turns are interrupted within two of them: %s", async (code) => {
  for (let asked = 10 * TURN_MS; asked < 20 * TURN_MS; asked += TURN_MS) {
    clock.time = 0;
    const platform = { pollPeriod: 100, isWithdrawn: () => clock.time >= asked };
    const scheduler = Object.assign(new Scheduler(platform, () => {}), { at() {} });
    scheduler.beginRun(new Run({}, undefined));
    // oxlint-disable-next-line no-implied-eval -- it runs a compiled cell
    const start = new Function(RUNTIME, "native", `return ${compileCell(code, new Set()).code}`);
    await expect(start(scheduler, () => (clock.time += TURN_MS))()).rejects.toThrow(Interrupt);
    expect(clock.time - asked).toBeLessThanOrEqual(TURN_MS);
  }
});
