import puppeteer from "puppeteer-core";
import { findBrowser } from "../scripts/browsers.js";
import { expect, ipynb, markdown, test } from "./helpers.ts";

// Found as the file loads, so that an installation does not count against the test's time.
const executablePath = await findBrowser("firefox");

test("Firefox runs, interrupts, edits and saves a notebook", async ({ site }) => {
  const cells = [
    markdown("# Smoke"),
    "const third = tf.constant(1, 'float16').div(3).item();\nconsole.log(third);\nwhile (true) {}",
    "",
  ];
  site.extras.set("firefox.ipynb", ipynb(cells));
  // Playwright drives only its own build of Firefox.
  const browser = await puppeteer.launch({ browser: "firefox", executablePath, timeout: 120_000 });
  try {
    const page = await browser.newPage();
    page.setDefaultTimeout(60_000);
    await page.setViewport({ width: 1280, height: 900 });
    const textOf = (selector: string) =>
      expect.poll(() =>
        page.evaluate((s) => document.querySelector(s)?.textContent ?? "", selector),
      );

    await page.goto(`${site.url}?notebook=firefox.ipynb`);
    await textOf("[role=status]").toBe("Idle");
    await page.click("[aria-label='Run all']");
    await textOf(".outputs").toBe("0.333251953125");
    await page.click("[aria-label='Interrupt']");
    await textOf("[role=status]").toBe("Idle");

    await page.click(".cell:nth-child(3) .editor");
    await page.waitForSelector(".cell:nth-child(3) .monaco-editor textarea:focus");
    await page.keyboard.type("third * 4096");
    await page.click(".cell:nth-child(3) [aria-label='Run this cell']");
    await textOf(".cell:nth-child(3) .outputs").toBe("1365");
    await textOf(".saving").toBe("Saved");
    await page.reload();
    await textOf(".cell:nth-child(3) .outputs").toBe("1365");
  } finally {
    await browser.close();
  }
});
