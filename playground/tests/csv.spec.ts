import { expect, type Page } from "@playwright/test";
import { test } from "./playground.ts";

const rows = (count: number, row: (i: number) => string) =>
  Array.from({ length: count }, (_, i) => row(i)).join("\r\n");

async function upload(page: Page, text: string, name = "birds.csv") {
  const chooser = page.waitForEvent("filechooser");
  await page.getByRole("button", { name: "Choose a file" }).click();
  await (await chooser).setFiles({ name, mimeType: "text/csv", buffer: Buffer.from(text) });
}

test("a spreadsheet's CSV is learnt, and its text stays text", async ({ playground, page }) => {
  await playground.open("data=csv");
  await expect(page.locator("#notice")).toContainText("Choose a CSV file");
  const labels = ["<img src=x onerror=alert(1)>", "Adélie", "Gentoo"];
  const body = rows(60, (i) => `${30 + 10 * (i % 3)},${i % 7};${3000 + 100 * (i % 11)};${labels[i % 3]}`);
  await upload(page, `\uFEFF<b>bill</b>;mass;species\r\n${body}\r\n;3000;Gentoo`, "<i>.csv");
  await expect(page.locator("#classes span")).toHaveText(labels);
  await expect(page.locator("#axes")).toHaveText(
    "<i>.csv. Across: <b>bill</b>, 30 to 50.6. Up: mass, 3000 to 4000.",
  );
  await expect(page.locator("#notice")).toHaveText("Rows left out for a missing input: 1.");
  await expect(page.locator("#plane-card :is(img, b, i)")).toHaveCount(0);
  expect(page.url()).not.toContain("bill");
  await playground.press("Play");
  await playground.reach("accuracy", 100);
});

test("a bad CSV is refused with its cause", async ({ playground, page }) => {
  await playground.open("data=csv");
  const good = (i: number) => `${i % 5},${i % 7},${"xy"[i % 2]}`;
  const files: [text: string, message: RegExp][] = [
    ["", /^birds.csv is empty/],
    [`a,b,c\n${rows(20, good)}\n<b>oops</b>,1,x`, /line 22.*'<b>oops<\/b>' is not a number/],
    [`a,b,c,d\n${rows(20, (i) => `${i % 3},${good(i)}`)}`, /gives 3 inputs \(a, b, c\).*three columns/],
    [`a,b,c\n${rows(40, (i) => `${i % 5},${i % 3},kind ${i % 7}`)}`, /7 different labels; the limit is 6/],
    [`a,b,c\n${rows(3, good)}`, /two classes, with at least 4/],
    [`a,b,c\n${rows(5001, good)}`, /5,001 rows; the limit is 5,000/],
    ["1".repeat(1_000_001), /over the limit of 1 MB/],
  ];
  for (const [text, message] of files) {
    await upload(page, text);
    await expect(page.locator("#notice")).toHaveText(message);
    await expect(playground.button("Play")).toBeDisabled();
  }
});
