import { expect, type Page } from "@playwright/test";
import { test } from "./playground.ts";

/** The correlation of neighbouring weights in the pictures: about 0 for noise, and more for shapes. */
const smoothness = (page: Page) =>
  page.locator("#weights canvas").evaluateAll((canvases: HTMLCanvasElement[]) => {
    const weights = canvases.flatMap((canvas) => {
      const { data } = canvas.getContext("2d")!.getImageData(0, 0, 28, 28);
      return Array.from({ length: 784 }, (_, i) => data[4 * i + 2] - data[4 * i]); // blue less red
    });
    const sumOfProducts = (shift: number) =>
      weights.reduce((sum, w, i) => sum + w * (weights[i + shift] ?? 0), 0);
    return sumOfProducts(1) / sumOfProducts(0);
  });

test("the weights take shape beside the worst mistakes", async ({ playground, page }) => {
  await playground.open("part=pictures");
  await expect(page.locator("#weights canvas")).toHaveCount(20);
  expect(await playground.figure("training-loss")).toBeCloseTo(Math.log(10), 0);
  expect(await smoothness(page)).toBeLessThan(0.1);

  await playground.step(10);
  expect(await playground.figure("accuracy")).toBeGreaterThan(75);
  const withStartingNoise = await smoothness(page);
  expect(withStartingNoise).toBeGreaterThan(0.3);
  await page.getByLabel("Only what it has learnt").check();
  expect(await smoothness(page)).toBeGreaterThan(withStartingNoise);

  const mistakes = await page.locator("#mistakes li").all();
  expect(mistakes).toHaveLength(12);
  for (const mistake of mistakes) {
    expect(await mistake.locator("span").innerText()).not.toBe(await mistake.locator("b").innerText());
  }
  await playground.press("Not learning? Ask why");
  await expect(page.locator("#diagnosis summary")).toContainText("at epoch 10");

  await playground.press("Watch it learn");
  await expect(page.locator("#epoch")).toHaveText("0");
  await page.goBack();
  await expect(page.locator("#epoch")).toHaveText("10");
});
