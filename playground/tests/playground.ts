// The page as the tests use it. Every test also fails on a script error, or a request to another host.
import { test as base, expect, type Locator, type Page } from "@playwright/test";

export class Playground {
  readonly page: Page;

  constructor(page: Page) {
    this.page = page;
  }

  async open(settings = "") {
    await this.page.goto(`./#${settings}`);
    await this.settled();
  }

  async settled() {
    await expect(this.page.locator("body")).toHaveAttribute("data-python", "ready");
    await expect(this.page.locator("#stage")).toHaveAttribute("aria-busy", "false");
  }

  button(name: string) {
    return this.page.getByRole("button", { name, exact: true });
  }

  press(name: string) {
    return this.button(name).click();
  }

  async figure(id: "epoch" | "accuracy" | "training-loss" | "held-out-loss") {
    return parseFloat((await this.page.locator(`#${id}`).innerText()).replaceAll("−", "-"));
  }

  async reach(id: "epoch" | "accuracy", least: number) {
    await expect.poll(() => this.figure(id), { intervals: [50] }).toBeGreaterThanOrEqual(least);
  }

  async step(epochs: number) {
    const from = await this.figure("epoch");
    for (let i = 0; i < epochs; i++) await this.press("Step");
    await expect(this.page.locator("#epoch")).toHaveText(String(from + epochs));
  }

  /** Where (x₀, x₁) is on the screen, in a plane that reaches ±1.25. */
  async place(x0: number, x1: number): Promise<[number, number]> {
    const { x, y, width } = (await this.page.locator("#scatter").boundingBox())!;
    return [x + (width * (1 + x0 / 1.25)) / 2, y + (width * (1 - x1 / 1.25)) / 2];
  }

  /** The colour that the boundary's picture has at (x₀, x₁). */
  async colourAt(x0: number, x1: number) {
    const [red, , blue] = await this.page
      .locator("#boundary")
      .evaluate(
        (canvas: HTMLCanvasElement, [across, down]) => [
          ...canvas.getContext("2d")!.getImageData(across * canvas.width, down * canvas.height, 1, 1).data,
        ],
        [(1 + x0 / 1.25) / 2, (1 - x1 / 1.25) / 2],
      );
    return blue > red ? "blue" : "orange";
  }
}

/** The unrounded values of the numbers inside `within`. */
export const valuesIn = (within: Locator) =>
  within.locator("data").evaluateAll((all: HTMLDataElement[]) => all.map(({ value }) => Number(value)));

export const test = base.extend<{ playground: Playground }>({
  playground: async ({ page, context, baseURL }, use) => {
    const faults: string[] = [];
    page.on("pageerror", (error) => faults.push(error.message));
    page.on(
      "console",
      (message) => message.text().includes("Security Policy") && faults.push(message.text()),
    );
    context.on("request", (request) => request.url().startsWith(baseURL!) || faults.push(request.url()));
    await use(new Playground(page));
    expect(faults).toEqual([]);
  },
});
