import { startKernel } from "@halfstep/kernel";
import { expect, onTestFinished, test } from "vitest";
import { notebookOf, settled, shown } from "../../test/sessions.ts";
import { readOptions } from "../element/protocol.ts";
import { packDataFiles } from "../storage/data-files.ts";
import { Widget } from "./widget.ts";

function widgetWith(attributes: string, start = startKernel) {
  const events: string[] = [];
  const widget = new Widget(start, ({ name }) => void events.push(name));
  widget.configure(readOptions((name) => new URLSearchParams(attributes).get(name)));
  const session = () => widget.store.getState().session!;
  onTestFinished(() => session().dispose());
  const open = (...sources: string[]) => widget.open(Promise.resolve(notebookOf(...sources)));
  return { widget, events, session, open };
}

test("an early run stands in for the autorun, and a failure does not outlast its run", async () => {
  const { widget, events, session, open } = widgetWith("autorun");
  const early = widget.run();
  await open("globalThis.turn = (globalThis.turn ?? 0) + 1", "if (turn === 1) nope", "turn");
  expect(await early).toMatchObject({ status: "error", error: { name: "ReferenceError" } });
  expect(events.filter((name) => name === "cell")).toHaveLength(2);
  expect(await widget.run()).toEqual({ status: "ok" });
  expect(shown(session().state)).toEqual(["2", "", "2"]);
});

test("an interrupt before the notebook has come calls off the run and the autorun", async () => {
  const { widget, events, session, open } = widgetWith("autorun");
  const early = widget.run();
  await widget.interrupt();
  await open("1");
  expect(await early).toEqual({ status: "interrupted" });
  await widget.interrupt();
  expect([events, session().state.status]).toEqual([["ready"], "idle"]);
});

test("a restart interrupts a run, and a later cell then runs those above it once", async () => {
  const { widget, session, open } = widgetWith("");
  await open("let a = 1", "++a", "a * 10");
  const running = widget.run();
  await session().runner.restart();
  expect(await running).toEqual({ status: "interrupted" });
  session().runner.run([session().state.cells[1]]);
  session().runner.run([session().state.cells[2]]);
  await settled(session());
  expect(shown(session().state)).toEqual(["", "2", "20"]);
});

test("a kernel that cannot run is an error, and not a run that never ends", async () => {
  const { widget, open } = widgetWith("", (options) => {
    const kernel = startKernel(options);
    void kernel.dispose();
    return kernel;
  });
  await open("1");
  expect(await widget.run()).toMatchObject({ status: "error", error: { name: "KernelCrash" } });
});

test("cells read the data files that a downloaded notebook holds", async () => {
  const { widget, session } = widgetWith("");
  await widget.open(
    packDataFiles(notebookOf('await files.text("a.txt")'), [new File(["kept"], "a.txt")]),
  );
  expect(await widget.run()).toEqual({ status: "ok" });
  expect(shown(session().state)).toEqual(["'kept'"]);
});
