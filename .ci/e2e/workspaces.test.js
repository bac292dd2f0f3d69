// The list of workspaces, and a workspace's tables, search and problems.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, mkdirSync } from "node:fs";
import { dirname, join } from "node:path";
import { test } from "node:test";

import { browse, PHONE, serve } from "./browser.js";
import { Transcript } from "./generate.js";
import { inspect, sample } from "./support.js";

const { home, args } = sample();

/** A session that started in another folder than the sample's. */
class Elsewhere extends Transcript {
  constructor(id, cwd, seconds) {
    super(home, id, { clock: { seconds } });
    this.cwd = cwd;
    this.path = join(home, ".claude/projects", cwd.replace(/\W/g, "-"), `${id}.jsonl`);
    mkdirSync(dirname(this.path), { recursive: true });
  }

  record(fields) {
    return super.record({ cwd: this.cwd, ...fields });
  }
}

mkdirSync(join(home, ".codex"));
new Elsewhere("at-home", "/home/dev", 0).prompt("Tidy the desk").reply("Tidy.");
new Elsewhere("stray", "/Users/ann/.codex/worktrees/a1/pots", 60)
  .prompt("Fire a pot")
  .reply("Hot.");
for (let bed = 1; bed <= 35; bed++) {
  const read = bed === 2 ? 9_000_000 : 1000 * bed;
  new Elsewhere(`bed-${bed}`, "D:\\garden", 100 * bed)
    .prompt(`Weed bed ${bed}`)
    .reply("Done.", { read });
}
const torn = new Elsewhere("torn", "/srv/kiln", 9000).prompt(
  "Glaze the \u202egnissim\u202c teapot",
);
torn.run("glaze --blue", "\x1b[31mno blue left\x1b[0m", { failed: true }).run("glaze --red", "ok");
appendFileSync(torn.path, "not JSON\nnor this\n");
torn.reply("The teapot is red, since the kiln had no blue.");

const url = await serve(args);
const { page, card, link, heading, shows, open, figure, column } = await browse(url);

async function openList() {
  await page.goto(`${url}#/`);
  await heading("Workspaces");
}

test("each row opens the sessions and the cost that it counts", async () => {
  await openList();
  const counts = await column("Workspaces", "Sessions");
  const costs = await column("Workspaces", "Cost");
  assert.deepEqual(counts, ["1", "35", "1", "1", "3"]);
  assert.equal((await column("Workspaces", "Last active"))[0], "Mar 5, 2026, 11:30 AM");
  for (const [row, count] of counts.entries()) {
    await card("Workspaces").locator("tbody a").nth(row).click();
    await figure("Sessions", count);
    await figure("Cost", costs[row]);
    await openList();
  }
});

test("the search finds a workspace by its name, and a session by words in any order", async () => {
  await openList();
  await page.keyboard.press("/");
  await page.keyboard.type("kiln\n");
  await card("Results").waitFor();
  assert.match((await column("Workspaces", "Workspace")).join(), /^kiln\s+\/srv\/kiln · gone$/);
  await page.getByRole("searchbox").fill("blue TEAPOT");
  await page.keyboard.press("Enter");
  await card("Workspaces").waitFor({ state: "detached" });
  assert.deepEqual(await card("Results").locator(".brief mark").allInnerTexts(), [
    "teapot",
    "blue",
  ]);
  await card("Results").getByRole("link", { name: /Glaze/ }).click();
  await heading("Turn 1");
});

test("a table sorts all of its rows, not only those that were shown", async () => {
  await openList();
  await link("garden").click();
  await shows(card("Sessions"), "5 more rows");
  const first = (title) =>
    card("Sessions").locator("tbody tr:first-child", { hasText: title }).waitFor();
  await first("Weed bed 35");
  await card("Sessions").getByRole("link", { name: "Cost" }).click();
  await first(/Weed bed 2(?!\d)/);
  await card("Sessions").getByRole("link", { name: "Cost" }).click();
  await first(/Weed bed 1(?!\d)/);
  assert.equal(await card("Sessions").locator("th[aria-sort=ascending]").textContent(), "Cost");
});

test("lower bounds are marked, and problems are folded to one line", async () => {
  await openList();
  await link("kiln").click();
  await figure("Cost", "≥$0.0032");
  await figure("Input", "≥3K");
  await figure("Calls", "≥3");
  assert.deepEqual(await column("Sessions", "Cost"), ["≥$0.0032"]);
  await link("2026-03-05: ≥$0.0032").waitFor();
  assert.equal(await page.getByText("torn.jsonl").isVisible(), false);
  await page.getByText(/\d problems? in reading 1 file/).click();
  await shows(page, "torn.jsonl");
});

test("a tool's errors lead to the calls that failed", async () => {
  await openList();
  await link("kiln").click();
  await link("1 error of Bash").click();
  assert.match(
    await card("Errors of Bash").locator("li").innerText(),
    /glaze --blue\s+no blue left$/,
  );
  await link("turn 1, call 1").click();
  await heading("Turn 1");
  await shows(page.locator("main"), "no blue left");
});

test("a tooltip shows bidirectional characters", async () => {
  await open();
  const title = await link(/Glaze the/).getAttribute("title");
  assert.equal(title, "Glaze the <U+202E>gnissim<U+202C> teapot");
});

test("an unknown workspace or session is not found", async () => {
  for (const place of [
    "0123456789ab",
    "nowhere",
    "%",
    "0123456789ab/last",
    "all/no-such-session",
  ]) {
    await page.goto("about:blank");
    await page.goto(`${url}#/${place}`);
    await card("Not found").waitFor();
  }
});

test("on a phone, the breadcrumb and the hits are whole", async () => {
  await page.setViewportSize(PHONE);
  const isWhole = (elements) =>
    elements.length > 0 &&
    elements.every(
      (it) =>
        it.scrollWidth <= it.clientWidth + 1 && it.getBoundingClientRect().right <= innerWidth,
    );
  await open("ses-1772442724318-48213:1:2");
  assert.deepEqual(await page.locator("#trail a").allInnerTexts(), [
    "All workspaces",
    "ses-1772…8213",
    "Turn 1",
    "Call 2",
  ]);
  assert.ok(await page.locator("#trail a").evaluateAll(isWhole));
  await open("?q=had no blue&match=exact");
  assert.ok(await card("Results").locator("li, mark").evaluateAll(isWhole));
});

test("a mark shows on its session's row and in a list, and its tag is a filter", async () => {
  execFileSync(inspect, [...args, "mark", "bed-33:1", "--tag", "thorny", "--note", "Wear gloves"]);
  await open();
  await shows(card("Sessions").locator("tr", { hasText: "Weed bed 33" }), "Wear gloves");
  await link("Marks").click();
  await shows(card("Marks"), "Wear gloves");
  await link("thorny").click();
  await figure("Sessions", "1");
  await link("tag thorny").click();
  await figure("Sessions", "41");
});
