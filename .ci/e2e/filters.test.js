// One period, agent and liveness hold for every figure of a workspace.

import assert from "node:assert/strict";
import { mkdirSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { browse, serve } from "./browser.js";
import { Transcript } from "./generate.js";
import { sample } from "./support.js";

const DAY = 86_400;
const { home, args } = sample();

// Each call costs $0.30075: a million cached tokens in, and 50 out.
const usage = { read: 1_000_000 };
const days = new Transcript(home, "three-days");
days.prompt("Brew the oolong").run("brew first", "oolong", usage).reply("Brewed.", usage);
days.clock.seconds = DAY;
days.prompt("Pour the oolong").tool("Grep", { pattern: "cup" }, "none", { ...usage, failed: true });
days.clock.seconds = 2 * DAY;
days.prompt("Sell the oolong").run("sell", "oolong sold", usage).reply("Sold.", usage);

new Transcript(home, "running", { clock: { seconds: 3 * DAY } })
  .prompt("Taste the oolong")
  .reply("Mellow.", usage);
mkdirSync(join(home, ".claude/sessions"));
const entry = { pid: process.pid, sessionId: "running", startedAt: Date.now() };
writeFileSync(join(home, `.claude/sessions/${process.pid}.json`), JSON.stringify(entry));

const url = await serve(args);
const { page, card, link, shows, settled, open, figure, column } = await browse(url);
const results = () => card("Results").locator("li").allInnerTexts();

async function search(text) {
  await page.getByRole("searchbox").fill(text);
  await page.keyboard.press("Enter");
  await card("Results").waitFor();
}

test("a day's bar gives the header, the rows, the tools and the hits that one day", async () => {
  await open();
  await link(/^2026-03-06/).click();
  await figure("Sessions", "1");
  await figure("Calls", "1");
  await figure("Cost", "$0.3008");
  assert.deepEqual(await column("Sessions", "Cost"), ["$0.3008"]);
  assert.deepEqual(await column("Sessions", "Turns"), ["1"]);
  assert.deepEqual(await column("Tools", "Tool"), ["Grep"]);

  await search("oolong");
  assert.equal(await page.getByLabel("to", { exact: true }).inputValue(), "2026-03-06");
  assert.match((await results()).join(), /^[^,]*turn 2 · Mar 6, [^,]*, [^,]*Pour the oolong$/);
  await link("Every exact match").click();
  await shows(card("Results"), /^prompt/);
  assert.match((await results()).join(), /^Pour the oolong\sprompt[^,]*Mar 6, [^,]*,[^,]*$/);
});

test("the period goes along to the other views, and each has the same cost", async () => {
  await open("?since=2026-03-07&until=2026-03-07");
  await figure("Cost", "$0.6015");
  await link("Outcomes").click();
  await card("Outcomes").waitFor();
  await figure("Cost", "$0.6015");
  await link("Waste").click();
  await figure("Spent", "$0.6015");
  await link("Tokens").click();
  await figure("Cost of the input", "$0.6000");
});

test("after Back, the controls say what the list shows", async () => {
  await open();
  await page.getByLabel("Agent").selectOption("stella");
  await figure("Sessions", "3");
  await page.getByLabel("Agent").selectOption("claude");
  await figure("Sessions", "2");
  await page.getByLabel("From").fill("2026-03-08");
  await figure("Sessions", "1");
  await search("oolong");

  await page.goBack();
  await figure("Sessions", "1");
  assert.equal(await page.getByRole("searchbox").inputValue(), "");
  await page.goBack();
  await figure("Sessions", "2");
  assert.equal(await page.getByLabel("From").inputValue(), "");
  await page.goBack();
  await figure("Sessions", "3");
  assert.equal(await page.getByLabel("Agent").inputValue(), "stella");
});

test("so they do if Back comes before the filtered list did", async () => {
  await open();
  await page.route("**/api/sessions?*agent=stella*", () => {}, { times: 1 });
  await page.getByLabel("Agent").selectOption("stella");
  await shows(page.getByRole("status"), "reading");
  await page.goBack();
  await settled();
  await figure("Sessions", "5");
  assert.equal(await page.getByLabel("Agent").inputValue(), "");
});

test("Live only narrows the totals and a search too", async () => {
  await open();
  await page.getByLabel("Live only").check();
  await figure("Sessions", "1");
  await figure("Cost", "$0.3008");
  await shows(card("Tools"), "No tool was called.");
  await search("oolong");
  assert.deepEqual(await card("Results").locator("strong").allInnerTexts(), ["Taste the oolong"]);
});

test("the server's own filters are on screen, and in the controls", async () => {
  const served = await serve([...args, "--agent", "claude", "--since", "2026-03-07"]);
  await page.goto(`${served}#/all`);
  await shows(page, "--agent claude --since 2026-03-07");
  await figure("Calls", "3");
  assert.equal(await page.getByLabel("From").inputValue(), "2026-03-07");
  assert.equal(await page.getByLabel("Agent").locator(":checked").innerText(), "claude");
  await link("Brew the oolong").click();
  await card("Turns").waitFor();
  await shows(page, "--agent claude --since 2026-03-07");
});
