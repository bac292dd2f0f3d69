// Charts: what they cover and keep, and the ways to use them.

import assert from "node:assert/strict";
import { test } from "node:test";

import { browse, DESKTOP, PHONE, serve } from "./browser.js";
import { longSession, Transcript } from "./generate.js";
import { sample } from "./support.js";

const { home, args } = sample();
longSession(home);
new Transcript(home, "long-ago", { clock: { seconds: -400 * 86_400 } })
  .prompt("Open")
  .reply("Done.");

const url = await serve(args);
const { page, card, link, heading, shows, open, column } = await browse(url, { hasTouch: true });
const readout = () => page.locator(".readout");
const labels = (locator) =>
  locator.evaluateAll((bars) => bars.map((bar) => bar.ariaLabel.split(":")[0]));

test("the cost is drawn over the whole period, however long or empty", async () => {
  await open();
  await shows(card("Cost by week").locator(".ends"), "week of 2025-01-27");
  await shows(card("Cost by week").locator(".ends"), "week of 2026-03-02");
  await open("?since=2026-02-20&until=2026-03-20");
  const days = await labels(card("Cost by day").locator("svg a"));
  assert.deepEqual([days[0], days.at(-1), days.length], ["2026-02-20", "2026-03-20", 29]);
});

test("a thinned chart has each compaction and miss on its own call", async () => {
  await open("long-session");
  const bars = card("Context by call").locator("svg a");
  assert.ok((await bars.count()) < 300);
  await shows(card("Context by call"), "of 600 bars are drawn");
  assert.deepEqual(await labels(bars.filter({ has: page.locator(".compaction") })), [
    "Turn 6, call 33",
  ]);
  const misses = await labels(bars.filter({ has: page.locator(".miss") }));
  assert.deepEqual(misses, ["Turn 3, call 16", "Turn 3, call 17", "Turn 6, call 33"]);
});

test("the keyboard moves along a chart, jumps between its marks and opens a bar", async () => {
  await open("long-session");
  await card("Context by call").getByRole("link", { name: "Table" }).focus();
  for (const [key, bar] of [
    ["Tab", "Turn 10, call 60:"],
    ["Home", "Turn 1, call 1:"],
    ["PageDown", "Turn 3, call 16:"],
    ["ArrowRight", "Turn 3, call 17:"],
  ]) {
    await page.keyboard.press(key);
    await shows(readout(), bar);
  }
  await page.keyboard.press("Enter");
  await heading("Turn 3, call 17");
});

test("a tap tells of a bar, buttons step from it, and its line opens it", async () => {
  await page.setViewportSize(PHONE);
  await open("ses-1772442724318-48213");
  await link(/^Turn 1, call 2:/).tap();
  await shows(readout(), "Turn 1, call 2:");
  await page.getByRole("button", { name: "Later bar" }).tap();
  await readout().getByRole("link", { name: "Turn 1, call 3:" }).tap();
  await heading("Turn 1, call 3");
  await page.setViewportSize(DESKTOP);
});

test("a chart's table has every bar, and sorts", async () => {
  await open("long-session");
  await card("Context by call").getByRole("link", { name: "Table" }).click();
  await shows(card("Context by call"), "550 more rows");
  await card("Context by call").getByRole("link", { name: "Total" }).click();
  await card("Context by call").locator("th[aria-sort]").waitFor();
  assert.equal((await column("Context by call", "At"))[0], "Turn 6, call 32");
});
