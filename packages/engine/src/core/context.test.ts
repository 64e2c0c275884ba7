import { afterEach, expect, test } from "vitest";
import { installHost } from "../numeric/host-hooks.ts";
import { abandonOpenContexts, ContextVariable, openContext, withContext } from "./context.ts";
import { startRun } from "./run.ts";

const colour = new ContextVariable<string>();

afterEach(() => {
  abandonOpenContexts();
  installHost({});
});

test("a value ends with its callback, however that ends", () => {
  const fail = () => {
    throw new Error(colour.get());
  };
  colour.run("red", () => {
    expect(() => colour.run("green", fail)).toThrow("green");
    expect(colour.get()).toBe("red");
  });
  expect(colour.get()).toBeUndefined();
});

test("open contexts span awaits, and may close in any order and more than once", async () => {
  const closeOuter = openContext(colour.bind("red"));
  const closeInner = openContext(colour.bind("green"));
  await Promise.resolve();
  closeOuter();
  closeOuter();
  expect(colour.get()).toBe("green");
  closeInner();
  expect(colour.get()).toBeUndefined();
});

test("leaving a synchronous scope neither ends an open context nor brings one back", () => {
  const close = withContext({ namePrefix: "a/" }, () => openContext(colour.bind("red")));
  expect(colour.get()).toBe("red");
  withContext({ namePrefix: "a/" }, close);
  expect(colour.get()).toBeUndefined();
});

test("a new run abandons what is open, innermost first, and cancels its owner", () => {
  const events: string[] = [];
  installHost({ captureCanceller: () => () => events.push("cancel") });
  openContext(colour.bind("red"), () => events.push(`outer sees ${colour.get()}`));
  openContext(colour.bind("green"), () => events.push(`inner sees ${colour.get()}`));
  openContext(colour.bind("blue"), () => events.push("closed in time"))();
  startRun();
  expect(events).toEqual(["cancel", "inner sees red", "cancel", "outer sees undefined"]);
});
