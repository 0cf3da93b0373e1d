import { expect, type Page } from "@playwright/test";
import { test } from "./playground.ts";

const CHECK = "Check the gradients";

async function write(page: Page, ...lines: string[]) {
  await page.getByLabel("Your backward function").click();
  await page.keyboard.press("ControlOrMeta+A");
  await page.keyboard.insertText(lines.join("\n"));
}

test("the check names the layers that each mistake spoils", async ({ playground, page }) => {
  await playground.open("part=write");
  // A wrong δ spoils its own layer and all before it; the output's δ needs no slope.
  const spoilt = {
    slope: [2, 1],
    short: [1],
    sign: [3, 2, 1],
    value: [2, 1],
    bias: [3, 2, 1],
    blank: [3, 2, 1],
  };
  for (const [starter, layers] of Object.entries(spoilt)) {
    await page.getByLabel("Start from").selectOption(starter);
    await playground.press(CHECK);
    await expect(page.locator("#verdict h3")).toContainText(`Layer ${layers[0]} is the first`);
    await expect(page.locator("#verdict li.wrong b")).toHaveText(layers.map((layer) => `Layer ${layer}`));
  }
  await page.getByLabel("Start from").selectOption("working");
  await playground.press(CHECK);
  await expect(page.locator("#verdict h3")).toContainText("checked are right");
});

test("the code in the editor is what trains", async ({ playground, page }) => {
  await playground.open("data=moons");
  const untrained = await playground.figure("training-loss");
  await playground.step(3);
  const trained = await playground.figure("training-loss");
  expect(trained).toBeLessThan(untrained / 2);

  await playground.press("Write it yourself");
  await playground.press("Play");
  await playground.reach("epoch", 3);
  expect(await playground.figure("training-loss")).toBe(untrained); // a blank function has no gradients
  await page.getByLabel("Start from").selectOption("working");
  await playground.press(CHECK);
  await expect(page.locator("#verdict h3")).toContainText("are right");
  await playground.step(3);
  expect(await playground.figure("training-loss")).toBe(trained);
});

test("errors show at their line, and prints below", async ({ playground, page }) => {
  await playground.open("part=write");
  const start = "def backward(self, x, y):";
  const faults: [code: string[], line: number, message: string][] = [
    [[start, "    a = 1", "    b = = 2"], 3, "SyntaxError"],
    [[start, "    self.w[1] @ self.w[1]"], 2, "ValueError: matmul"],
    [["import sys", "", "sys.exit('<b>bye</b>')"], 3, "SystemExit: <b>bye</b>"],
    [[start, "    backward(self, x, y)"], 2, "RecursionError"],
    [[start, "    print('<i>', y.shape)", "    return missing"], 3, "NameError"],
  ];
  for (const [code, line, message] of faults) {
    await write(page, ...code);
    await page.keyboard.press("ControlOrMeta+Enter");
    await expect(page.locator("#verdict pre")).toContainText(message);
    await expect(page.locator("#verdict h3")).toHaveText(`Line ${line}`);
    await expect(page.locator(".cm-line:has(.cm-lintRange-error)")).toHaveText(code[line - 1]);
  }
  await expect(page.locator("#printed")).toHaveText("<i> (2,)");

  await write(page, "calls = []", start, "    calls.append(1)", "    assert len(calls) < 900");
  await playground.press("Play");
  await expect(page.locator("#verdict h3")).toHaveText("Line 4"); // it passes the check, and fails in training
  await expect(page.locator("#epoch")).toHaveText("2");

  await write(page, "x = 1");
  await playground.press(CHECK);
  await expect(page.locator("#notice")).toContainText("def backward(self, x, y)");
});

test("endless code can be stopped, and a reload keeps it without running it", async ({
  playground,
  page,
}) => {
  await playground.open("part=write");
  await write(page, "def backward(self, x, y):", "    while True: pass");
  await playground.press(CHECK);
  await expect(page.locator("#verdict")).toContainText(/Line 2.*still running after 3 seconds/);

  // This loop is inside Python's own C, where only ending the worker can reach it.
  await write(page, "import itertools", "sum(itertools.repeat(0))  # for ever");
  await playground.press("Play");
  await playground.press("Stop it");
  await expect(page.locator("#notice")).toContainText("stopped");
  await playground.settled();
  expect(page.url()).not.toContain("itertools");

  await page.reload();
  await playground.settled();
  await expect(page.getByLabel("Your backward function")).toContainText("# for ever");
  await page.getByLabel("Start from").selectOption("working");
  await playground.step(1);
  await page.getByLabel("Start from").selectOption("blank");
  await expect(page.getByLabel("Your backward function")).toContainText("# for ever");
  await playground.press("Start again");
  await expect(page.getByLabel("Your backward function")).toContainText("def backward");
});
