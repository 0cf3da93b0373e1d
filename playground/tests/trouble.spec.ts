// Each link is judged by its losses or units, not by the name that `diagnose` gives the trouble.
import { expect } from "@playwright/test";
import { test, valuesIn, type Playground } from "./playground.ts";

async function follow(playground: Playground, link: string, epochs: number) {
  await playground.open();
  await playground.page.getByRole("link", { name: link }).click();
  await playground.reach("epoch", epochs);
  await playground.press("Pause");
}

async function lossesOfSteps(playground: Playground, steps: number) {
  await playground.press("Reset");
  await playground.settled();
  const losses = [];
  for (let i = 0; i < steps; i++) {
    await playground.step(1);
    losses.push(await playground.figure("training-loss"));
  }
  return losses;
}

async function expectFinding({ page }: Playground) {
  await page.getByRole("button", { name: "Ask why" }).click();
  await expect(page.locator("article.finding").first()).toContainText(/\w+.*Try: \w+/);
}

test("vanishing gradients: δ shrinks a thousandfold, and nothing is learnt", async ({ playground, page }) => {
  await follow(playground, "Vanishing gradients", 50);
  expect(await playground.figure("training-loss")).toBeCloseTo(Math.LN2, 1);
  await expectFinding(playground);

  await playground.press("One step, slowly");
  const sizeOfDelta = async (layer: number) => {
    const cells = page.locator(`td[data-name="δ[${layer}]"]`);
    while (!(await cells.count())) await playground.press("Next");
    return Math.hypot(...(await valuesIn(cells)));
  };
  expect((await sizeOfDelta(7)) / (await sizeOfDelta(1))).toBeGreaterThan(1000);
});

test("dead units: most of a layer dies, having started alive", async ({ playground, page }) => {
  await follow(playground, "Dead units", 30);
  const dead = page.locator('.dead[data-unit^="2,"]');
  expect(await dead.count()).toBeGreaterThanOrEqual(7);
  expect(await playground.figure("training-loss")).toBeGreaterThan(0.5);
  await expectFinding(playground);
  await playground.press("Reset");
  await playground.settled();
  expect(await dead.count()).toBeLessThan(4);
  await expect(page.locator("#diagnosis")).toBeEmpty();
});

test("too high a rate: the loss leaps up, and a lower rate cures it", async ({ playground, page }) => {
  await follow(playground, "Too high a rate", 10);
  await expectFinding(playground);
  expect(Math.max(...(await lossesOfSteps(playground, 8)))).toBeGreaterThan(2 * Math.LN2);
  await page.getByLabel("Rate ε").selectOption("0.1");
  expect(Math.max(...(await lossesOfSteps(playground, 8)))).toBeLessThan(Math.LN2);

  await playground.press("Play");
  await playground.reach("accuracy", 100);
  await playground.press("Not learning? Ask why");
  await page.getByText("The whole report").click();
  const report = await page.locator("#diagnosis pre").innerText();
  await expect(page.locator("#diagnosis .verdict")).toHaveText(report.split("\n").at(-1)!);
});

test("over-fitting: the training loss falls as the held-out loss passes chance", async ({ playground }) => {
  await follow(playground, "Over-fitting", 1000);
  expect(await playground.figure("training-loss")).toBeLessThan(0.2);
  expect(await playground.figure("held-out-loss")).toBeGreaterThan(Math.LN2);
});

test("a run that blows up stops, and can still be asked why", async ({ playground, page }) => {
  await playground.open("activation=identity&rate=10&autoplay");
  await expect(page.locator("#notice")).toContainText("blew up in epoch 1");
  await expect(playground.button("Play")).toBeDisabled();
  await playground.press("Not learning? Ask why");
  await expect(page.locator("#diagnosis summary")).toContainText("at epoch 0");
});
