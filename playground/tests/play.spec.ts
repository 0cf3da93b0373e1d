import { expect } from "@playwright/test";
import { test } from "./playground.ts";

test("it shows progress, then learns the spirals", async ({ playground, page }) => {
  const opened = Date.now();
  await page.goto("./");
  await expect(page.getByRole("progressbar")).toBeVisible();
  await playground.settled();
  const ready = Date.now() - opened;
  await expect(page.getByRole("progressbar")).toBeHidden();
  expect(await playground.figure("training-loss")).toBeCloseTo(Math.LN2, 1); // an even guess
  await expect(page.locator("canvas.unit")).toHaveCount(2 + 8 + 8 + 2);
  await expect(page.locator("line[data-weight]")).toHaveCount(2 * 8 + 8 * 8 + 8 * 2);

  const pressed = Date.now();
  await playground.press("Play");
  await playground.reach("accuracy", 97);
  const learnt = Date.now() - pressed;
  console.log(`ready in ${ready} ms; spirals learnt in ${learnt} ms`);

  await playground.press("Pause");
  await page.waitForTimeout(1000); // for the frame that was under way
  const paused = await playground.figure("epoch");
  await page.waitForTimeout(300);
  expect(await playground.figure("epoch")).toBe(paused);
  await playground.step(1);
  await playground.press("Reset");
  await expect(page.locator("#epoch")).toHaveText("0");
  expect(await playground.figure("training-loss")).toBeCloseTo(Math.LN2, 1);
});

test("every setting is in the address, and the link repeats the run", async ({ playground, page }) => {
  await playground.open();
  const menus = { data: "xor", points: "200", noise: "0.07", activation: "relu", rate: "0.3", batch: "5" };
  for (const [id, value] of Object.entries(menus)) await page.locator(`#${id}`).selectOption(value);
  await playground.press("Add a layer");
  await page.getByLabel("Units in layer 3").fill("99");
  await page.getByLabel("Seed").fill("7");
  await page.keyboard.press("Enter");
  const address = Object.fromEntries(new URLSearchParams(new URL(page.url()).hash.slice(1)));
  expect(address).toEqual({ ...menus, part: "play", layers: "8-8-16", seed: "7" });

  const lossesAfterTraining = async () => {
    await playground.settled();
    await playground.step(10);
    return [await playground.figure("training-loss"), await playground.figure("held-out-loss")];
  };
  const first = await lossesAfterTraining();
  await page.reload();
  expect(await lossesAfterTraining()).toEqual(first);
  expect(await playground.colourAt(0.6, 0.6)).toBe("blue"); // xor's class 0 is where the signs agree
  expect(await playground.colourAt(-0.6, 0.6)).toBe("orange");
});

test("a link's bad settings give way to the defaults", async ({ playground, page }) => {
  await playground.open("layers=9999-9999&rate=fast&activation=<b>x</b>&data=moons");
  await expect(page.locator("#notice")).toContainText("layers, activation and rate could not be used");
  await expect(page.locator("#data")).toHaveValue("moons");
  await expect(page.locator("canvas.unit")).toHaveCount(2 + 8 + 8 + 2);

  await playground.open("layers=");
  await expect(page.locator("canvas.unit")).toHaveCount(2 + 2);
  await playground.step(1);
});

test("drawn points are learnt, and travel in the link", async ({ playground, page }) => {
  await playground.open("data=drawn");
  await expect(page.locator("#notice")).toContainText("two classes");
  await expect(playground.button("Play")).toBeDisabled();
  for (const [label, height] of [0.7, -0.7].entries()) {
    await page.getByLabel(`Draw class ${label}`).check();
    await page.mouse.move(...(await playground.place(-1, height)));
    await page.mouse.down();
    await page.mouse.move(...(await playground.place(1, height)), { steps: 15 });
    await page.mouse.up();
  }
  await page.reload();
  await playground.settled();
  await expect(page.locator("#drawn-count")).toHaveText("32 of 600 points");
  await playground.step(10);
  expect([await playground.colourAt(0, 0.7), await playground.colourAt(0, -0.7)]).toEqual(["blue", "orange"]);
  await playground.press("Clear");
  await expect(page.locator("#drawn-count")).toHaveText("0 of 600 points");
});

test("it says so when Python cannot be fetched", async ({ context, page }) => {
  await context.route("**/*.wasm", (route) => route.fulfill({ status: 404 }));
  await page.goto("./");
  await expect(page.locator("#loading")).toContainText(/could not run .*wasm gave 404/);
});
