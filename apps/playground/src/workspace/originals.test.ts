import { serializeNotebook } from "@halfstep/kernel/notebook";
import { describe, expect, test } from "vitest";
import { notebookOf } from "../../test/sessions.ts";
import { HOME, openTab, served, storedSources, storedTitles } from "../../test/tabs.ts";

describe.each([
  ["?lesson=first", "First"],
  ["?notebook=lessons/first.ipynb", "first"],
])("%s", (query, title) => {
  test("each visit that edits makes a copy with a name of its own", async () => {
    for (const text of ["one", "two", "three"]) await (await openTab(HOME + query)).type(0, text);
    const { library } = await openTab();
    expect(await storedTitles(library)).toEqual([title, `${title} (2)`, `${title} (3)`]);
    expect(await storedSources(library)).toEqual(["one,'b'", "three,'b'", "two,'b'"]);
  });

  test("a copy leads to the updated original, and the original back to the copy", async () => {
    const first = await openTab(HOME + query);
    await first.type(0, "mine");
    served["lessons/first.ipynb"] = serializeNotebook(notebookOf("updated"));
    const tab = await openTab(first.address);
    await expect.poll(() => tab.notices).toContain("has changed since");
    tab.press("See the new version");
    await expect.poll(() => tab.notices).toContain("You also have an edited copy");
    expect(tab.sources).toEqual(["updated"]);
    const { originalHash } = tab.open.work;
    tab.press("Open my copy");
    await expect.poll(() => tab.sources).toEqual(["mine", "'b'"]);
    expect(tab.open.work.originalHash).toBe(originalHash);
    await tab.workspace.resetToOriginal();
    expect(tab.sources).toEqual(["updated"]);
  });

  test("Reset keeps the copy when the original is gone", async () => {
    const tab = await openTab(HOME + query);
    await tab.type(0, "mine");
    delete served["lessons/first.ipynb"];
    await tab.workspace.resetToOriginal();
    expect(tab.notices).toContain("404");
    expect(await storedSources(tab.library)).toEqual(["mine,'b'"]);
  });
});
