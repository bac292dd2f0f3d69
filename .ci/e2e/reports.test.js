// The views of tokens, waste, outcomes, blame and limits show what their commands answer.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { test } from "node:test";

import { browse, PHONE, serve } from "./browser.js";
import { inspect, sample } from "./support.js";

const { args } = sample();
const url = await serve(args);
const { page, card, link, heading, shows, settled, figure, column } = await browse(url);

const answer = (...command) =>
  JSON.parse(
    execFileSync(inspect, [...args, "--format", "json", ...command], { env: { TZ: "UTC" } }),
  );
const money = (usd) => `$${usd.toFixed(4)}`;
const tab = (name) =>
  page.getByRole("navigation", { name: "Views" }).getByRole("link", { name }).click();

async function openShop() {
  await page.goto("about:blank");
  await page.goto(url);
  await heading("shop");
}

test("tokens: the context by kind over a session, what each kind cost, and one call's", async () => {
  await openShop();
  await link("The cart total ignores quantities").click();
  await card("Turns").waitFor();
  await tab("Tokens");
  const { rows, totals } = answer("tokens", "--cost", "last");
  await figure("Cost of the input", money(totals.cost_usd));
  assert.deepEqual(
    await column("What it cost to carry", "Cost"),
    rows.map((row) => money(row.cost_usd)),
  );
  await shows(card("Context over the session"), "tool results");

  const call = answer("tokens", "last:1:3");
  assert.equal(
    await link(/^Turn 1, call 3:/)
      .locator("rect:not(.reach)")
      .count(),
    call.rows.length,
  );
  await link(`Turn 1, call 3: ${call.input_tokens.toLocaleString("en")} in`).click();
  await card("What fills the context").waitFor();
  assert.deepEqual(
    await column("What fills the context", "What"),
    call.rows.map((row) => row.label),
  );
});

test("waste: the sum, its kinds, and a way to each case", async () => {
  await openShop();
  await tab("Waste");
  const { totals, kinds } = answer("waste");
  await figure("Waste", money(totals.cost_usd));
  assert.deepEqual(
    await column("By kind", "Cost"),
    kinds.map((kind) => money(kind.cost_usd)),
  );
  await card("Cases")
    .locator("tr", { hasText: "Cache miss: system changed" })
    .getByRole("link")
    .first()
    .click();
  await heading("Turn 3, call 1");
});

test("outcomes: cost beside lines, by session and by file", async () => {
  await openShop();
  await tab("Outcomes");
  await card("Outcomes").waitFor();
  assert.deepEqual(
    await column("Outcomes", "Session"),
    answer("outcomes").rows.map((row) => row.title ?? "in no session"),
  );
  await link("By file").click();
  await card("Outcomes").locator("tr", { hasText: "cart.py" }).waitFor();
  assert.deepEqual(
    await column("Outcomes", "File"),
    answer("outcomes", "--by", "file").rows.map((row) => row.file),
  );
});

test("blame: a line stands beside the prompt that wrote it, which opens its turn", async () => {
  await openShop();
  await tab("Blame");
  await card("Edited files").getByRole("link", { name: "cart.py", exact: true }).click();
  const written = answer("blame", "cart.py").lines.find((line) => line.address);
  await card("cart.py")
    .locator(".run", { hasText: written.text.trim() })
    .getByRole("link", { name: "The cart total" })
    .click();
  await heading("Turn 1 of 3");
  await page.goBack();
  await page.getByRole("searchbox").fill("no-such.py");
  await page.keyboard.press("Enter");
  await card("Not found").waitFor();
});

test("limits: the windows and the month on a day, against a budget", async () => {
  await openShop();
  await tab("Limits");
  await page.getByLabel("As it stood on").fill("2026-03-04");
  const { month, windows } = answer("limits", "--until", "2026-03-04", "--budget", "0.02");
  await card("March 2026").waitFor();
  await figure("Spent", `${month.spent_is_lower_bound ? "≥" : ""}${money(month.spent_usd)}`);
  assert.equal((await column("Windows", "Cost")).length, windows.length);
  await page.getByLabel("Budget").fill("0.02");
  await page.keyboard.press("Enter");
  await shows(card("March 2026"), `The budget ran out on ${month.exhausted_on}.`);
});

test("none is wider than a phone", async () => {
  await page.setViewportSize(PHONE);
  await openShop();
  const shop = page.url();
  for (const view of [
    "tokens",
    "waste",
    "tools",
    "outcomes",
    "blame&path=cart.py",
    "limits&on=2026-03-04",
  ]) {
    await page.goto("about:blank");
    await page.goto(`${shop}?view=${view}`);
    await settled();
    const overflows = (all) => all.filter((it) => it.scrollWidth > it.clientWidth).length;
    assert.equal(await page.locator("html, .scroll").evaluateAll(overflows), 0, view);
  }
});
