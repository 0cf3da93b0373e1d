import { expect } from "@playwright/test";
import { test } from "./playground.ts";

test("the keyboard alone can train, draw, and leave the editor", async ({ playground, page }) => {
  await playground.open();
  const tabTo = async (id: string) => {
    const focused = page.locator(`#${id}:focus, #${id} :focus`);
    for (let tabs = 0; tabs < 60 && !(await focused.count()); tabs++) await page.keyboard.press("Tab");
    await expect(focused).toHaveCount(1);
  };
  await tabTo("play");
  await page.keyboard.press("Space");
  await playground.reach("epoch", 2);
  await page.keyboard.press("Space");
  await expect(playground.button("Play")).toBeFocused();

  await tabTo("data");
  await page.keyboard.type("draw");
  await tabTo("scatter");
  for (const key of ["Enter", "ArrowUp", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator("#drawn-count")).toHaveText("2 of 600 points");

  await playground.open("part=step");
  await expect(playground.button("Next")).toBeEnabled();
  await tabTo("next");
  await page.keyboard.press("Enter");
  await tabTo("working");
  for (const key of ["Tab", "Enter"]) await page.keyboard.press(key);
  await expect(page.locator(".unit.focus")).toHaveAttribute("data-unit", "1,1");

  await playground.open("part=write");
  await expect(page.getByLabel("Your backward function")).toBeVisible();
  await tabTo("editor");
  for (const key of ["Escape", "Tab"]) await page.keyboard.press(key);
  await expect(page.locator("#editor :focus")).toHaveCount(0);
});

test.describe("on a phone", () => {
  test.use({ viewport: { width: 360, height: 740 }, hasTouch: true, isMobile: true });

  test("every part fits the width, even with the largest network", async ({ playground, page }) => {
    await playground.open("layers=16-16-16-16-16-16");
    await expect(page.locator("#plane")).toBeInViewport({ ratio: 1 });
    const parts = {
      "Watch it learn": "Step",
      "One step, slowly": "Next",
      "Write it yourself": "Step",
      "Real pictures": "Step",
    };
    for (const [part, action] of Object.entries(parts)) {
      await playground.button(part).tap();
      await playground.button(action).tap();
      if (action === "Step") await expect(page.locator("#epoch")).toHaveText("1");
      else await expect(page.locator("#stage-name")).toHaveText("Forward to layer 1");
      expect(await page.evaluate(() => document.documentElement.scrollWidth)).toBe(360);
    }
  });
});
