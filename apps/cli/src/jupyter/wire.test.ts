import { createHmac } from "node:crypto";
import { expect, test } from "vitest";
import { Wire } from "./wire.ts";

const framesOf = (wire: Wire, code = "1") =>
  wire.encode(["client"], "execute_request", { code }).map((frame) => Buffer.from(frame));

test("a message is signed over its four parts, and accepted once", () => {
  const wire = new Wire("key");
  const frames = framesOf(wire, "😀".slice(0, 1));
  const hmac = createHmac("sha256", "key").update(Buffer.concat(frames.slice(3)));
  expect(String(frames[2])).toBe(hmac.digest("hex"));
  expect(wire.decode([...frames, Buffer.from("a buffer")])).toMatchObject({
    route: [Buffer.from("client")],
    type: "execute_request",
    content: { code: "\uFFFD" },
  });
  expect(() => wire.decode(frames)).toThrow("sent before");
});

test("only an empty key accepts what another key signed", () => {
  for (const other of [new Wire("other"), new Wire(""), new Wire("key", "hmac-sha512")]) {
    expect(() => new Wire("key").decode(framesOf(other))).toThrow("signature is wrong");
    expect(new Wire("").decode(framesOf(other)).content).toEqual({ code: "1" });
  }
  expect(() => new Wire("key", "hmac-none")).toThrow('"hmac-none" is not known');
});
