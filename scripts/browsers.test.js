import { mkdtempSync, rmSync, writeFileSync } from "node:fs";
import { tmpdir } from "node:os";
import path from "node:path";
import { afterAll, expect, test } from "vitest";
import { locateBrowser } from "./browsers.js";

const folder = mkdtempSync(path.join(tmpdir(), "halfstep-browsers-"));
const [onPath, chosen] = ["chromium-browser", "my-browser"].map((name) => path.join(folder, name));
for (const file of [onPath, chosen]) writeFileSync(file, "", { mode: 0o755 });
afterAll(() => rmSync(folder, { recursive: true }));

test("the setting comes before the PATH", () => {
  expect(locateBrowser("chromium", { PATH: folder, HALFSTEP_CHROMIUM: chosen })).toBe(chosen);
  expect(locateBrowser("chromium", { PATH: folder })).toBe(onPath);
  expect(locateBrowser("firefox", { PATH: folder })).toBeUndefined();
});

test("a setting that names no program is an error", () => {
  expect(() => locateBrowser("firefox", { HALFSTEP_FIREFOX: path.join(folder, "none") })).toThrow(
    /HALFSTEP_FIREFOX/,
  );
});
