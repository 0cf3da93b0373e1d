import { expect } from "@playwright/test";
import { inCPython } from "./cpython.ts";
import { test, valuesIn } from "./playground.ts";

const RUN = { data: "moons", points: 20, noise: 0.03, activation: "tanh", rate: 0.1, batch: 5, seed: 3 };
const LINK = `${Object.entries(RUN)
  .map((pair) => pair.join("="))
  .join("&")}&layers=4-3`;
const near = (values: number[], digits = 10) => values.map((value) => expect.closeTo(value, digits));

test("the numbers of every stage equal those of explain in CPython", async ({ playground, page }) => {
  const told = inCPython({ ...RUN, layers: [4, 3], epochs: 3, point: 11 });
  await playground.open(LINK);
  await playground.step(3);
  expect(await playground.figure("training-loss")).toBe(Number(told.trainingLoss.toPrecision(3)));
  expect(await playground.figure("held-out-loss")).toBe(Number(told.heldOutLoss.toPrecision(3)));

  await playground.press("One step, slowly");
  await expect(playground.button("Next")).toBeEnabled();
  await page.mouse.click(...(await playground.place(told.x[0], told.x[1])));
  await expect(page.getByLabel("Pick a point", { exact: true })).toHaveValue("11");

  const expectColumn = async (name: string, values: number[]) => {
    const cells = page.locator(`td[data-name="${name}"]`);
    expect(await valuesIn(cells)).toEqual(near(values));
    const shown = (await cells.allInnerTexts()).map((text) => Number(text.replaceAll("−", "-")));
    expect(shown).toEqual(values.map((value) => Number(value.toPrecision(4))));
  };
  const expectUnits = (layer: number, values: number[]) =>
    expect(page.locator(`[data-unit^="${layer},"]`)).toHaveText(
      values.map((value) => (Math.abs(value) < 0.005 ? /\d/ : value.toFixed(2).replace("-", "−"))),
    );
  const firstEquation = () => valuesIn(page.locator("#working .equation").first());

  await expectColumn("a[0]", told.a[0]);
  for (const l of [1, 2, 3]) {
    await expect(page.locator(`[data-unit="${l},0"]`)).toBeEmpty();
    await playground.press("Next");
    await expectColumn(`z[${l}]`, told.z[l]);
    await expectColumn(`a[${l}]`, told.a[l]);
    await expectUnits(l, told.a[l]);
    await page.locator(`[data-unit="${l},1"]`).click();
    const factors = told.w[l][1].flatMap((weight, k) => [weight, told.a[l - 1][k]]);
    expect((await firstEquation()).slice(0, -2)).toEqual(near(factors));
  }
  await playground.press("Next");
  expect((await firstEquation()).at(-1)).toBeCloseTo(told.loss, 10);
  for (const l of [3, 2, 1]) {
    await playground.press("Next");
    await expectColumn(`δ[${l}]`, told.delta[l]);
    await expectUnits(l, told.delta[l]);
  }
  await expectColumn(
    "φ′(z[1])",
    told.a[1].map((a) => 1 - a * a),
  );

  await playground.press("Next");
  await expectColumn("dw[1]_0,k", told.dw[1][0]);
  await expectColumn(
    "new w[1]_0,k",
    told.w[1][0].map((w, k) => w - RUN.rate * told.dw[1][0][k]),
  );
  expect(await valuesIn(page.locator(".outcome"))).toEqual(near([told.loss, told.lossAfterStep]));

  await playground.press("Keep this step");
  for (let i = 0; i < 4; i++) await playground.press("Next");
  await expect.poll(async () => (await firstEquation()).at(-1)).toBeCloseTo(told.lossAfterStep, 10);
});

test("a clicked weight shows its chain rule, and nudging agrees", async ({ playground, page }) => {
  const told = inCPython({ ...RUN, layers: [4, 3], epochs: 0, point: 5 });
  await playground.open(LINK);
  const { x, y, width, height } = (await page.locator('[data-weight="2,0,0"]').boundingBox())!;
  await page.mouse.click(x + width / 2, y + height / 2);
  await expect(page.getByLabel("Layer", { exact: true })).toHaveValue("2");
  const type = async (label: string, value: number) => {
    await page.getByLabel(label, { exact: true }).fill(String(value));
    await page.keyboard.press("Enter");
  };
  const expectGradient = async (gradient: number) => {
    await expect.poll(() => valuesIn(page.locator("#by-chain-rule strong"))).toEqual(near([gradient]));
    expect(await valuesIn(page.locator("#by-nudging strong"))).toEqual(near([gradient], 8));
  };
  await type("Pick a point", 5);
  await expectGradient(told.dw[2][0][0]);
  const [blame, slope, input, product] = await valuesIn(page.locator("#by-chain-rule"));
  expect(blame * slope * input).toBeCloseTo(product, 12);

  await type("Layer", 3);
  await type("to unit", 1);
  await type("from unit", 2);
  await expectGradient(told.dw[3][1][2]);
});
