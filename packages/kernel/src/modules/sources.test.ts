import { expect, test } from "vitest";
import { answer } from "../client/host-requests.ts";
import type { FileSource } from "../client/types.ts";
import type { Platform } from "../worker/platform.ts";
import { Traces } from "../worker/traces.ts";
import { Sources } from "./sources.ts";

function findInPage(files: FileSource | undefined) {
  const read = async (name: string) =>
    ((await answer({ kind: "file", name, isOptional: true }, files)) as { value: undefined }).value;
  return new Sources({} as Platform, new Traces(), read).find("./a.ts", "");
}

test("in a page, only a kernel that can be given files asks for one to be dropped", async () => {
  await expect(findInPage({ list: () => [], read: () => undefined })).rejects.toThrow("Drop the");
  await expect(findInPage(undefined)).rejects.toThrow("Run the file's code as a cell");
});
