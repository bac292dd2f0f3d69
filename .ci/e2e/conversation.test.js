// The views of a session, a turn and a call, on sessions that are long, alive or awkward.

import assert from "node:assert/strict";
import { execFileSync } from "node:child_process";
import { appendFileSync, readdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { browse, DESKTOP, PHONE, serve } from "./browser.js";
import { chat, longSession, longTurn, Transcript, twoSubAgents } from "./generate.js";
import { inspect, sample } from "./support.js";

const { home, args } = sample();
const [growing, agents] = [longTurn(home), twoSubAgents(home)];
longSession(home);
chat(home);
const { page, card, link, heading, shows, open, settled } = await browse(await serve(args));

const button = (name) => page.getByRole("button", { name }).first();
/** The innermost step with this text on its line. */
const step = (text) => page.locator("summary", { hasText: text }).locator("..").last();
const isOpen = (details) => details.evaluate((element) => element.open);
const top = async (locator) => (await locator.boundingBox()).y;
const git = (folder, words, input) =>
  `${execFileSync("git", ["-C", folder, ...words], { input, env: { PATH: process.env.PATH } })}`.trim();

async function assertOnScreen(locator) {
  const { x, y, width, height } = await locator.boundingBox();
  const screen = page.viewportSize();
  const isWithin = x >= 0 && y >= 0 && x + width <= screen.width && y + height <= screen.height;
  assert.ok(isWithin, `${locator} is at ${x}, ${y}`);
}

test("a session reads as one conversation, under the files that it changed", async () => {
  await open("chat");
  const talk = card("Conversation");
  await assertOnScreen(card("Changed files").getByText("cart_total.py"));
  assert.deepEqual(await talk.locator(".prompt").allInnerTexts(), ["Mend the total", "Thanks"]);
  await talk.getByRole("heading", { name: "Done" }).waitFor();
  const texts = (selector) => talk.locator(`.markdown ${selector}`).allInnerTexts();
  assert.deepEqual(await texts("strong"), ["mended"]);
  assert.deepEqual(await texts("code"), ["total()", "print(total())"]);
  assert.deepEqual(await texts("td"), ["Assam", "4"]);
  await shows(talk, "<img src=x onerror=alert(1)> docs (https://example.com/a)");
  assert.equal(await talk.locator("img, .markdown a").count(), 0);

  assert.match(await talk.locator(".diff .bad").innerText(), /^-\s*return 0/);
  assert.match(await talk.locator(".diff .good").innerText(), /^\+\s*return sum\(prices\)/);
  await step("pytest --color").locator("summary").click();
  assert.equal((await step("pytest --color").locator("pre").last().innerText()).trim(), "3 passed");

  await card("Changed files").getByText("cart_total.py").click();
  await shows(card("Changed files").locator(".line.add"), "sum(prices)");
});

test("a turn has Next at its bottom, and counts the retries that it lists", async () => {
  await open("chat:1");
  assert.equal(
    await card("Replay")
      .getByText(/^retried after attempt/)
      .count(),
    3,
  );
  const tendencies = await page.getByRole("group", { name: "Tendencies" }).innerText();
  assert.deepEqual(tendencies.match(/retries.*/g), ["retries ≥3"]);
  const next = page.getByRole("navigation", { name: "Other turns" }).getByText("Next ›");
  assert.ok((await top(next)) > (await top(card("Replay").getByText("Assam"))));
  await next.click();
  await heading("Turn 2 of 2");
});

test("an output that was counted early is a lower bound wherever it shows", async () => {
  for (const [address, output] of [
    ["chat", "≥200"],
    ["chat:1", "150"],
    ["chat:2", "≥50"],
    ["chat:2:1", "≥50"],
  ]) {
    await open(address);
    const figure = (name) =>
      page.locator(".figures div", { hasText: name }).locator("dd").innerText();
    assert.equal(await figure("Output"), output, address);
    assert.equal((await figure("Cost")).startsWith("≥"), output.startsWith("≥"), address);
  }
  await link("See its reply").click();
  await shows(card("Replay"), "≥50 out");
});

test("a link to a call far past 900 kB opens at that call, and a failure at its error", async () => {
  await open("long-turn");
  await card("Findings").locator("summary").click();
  await card("Findings").getByRole("link", { name: "turn 1, call 380" }).first().click();
  await heading("Turn 1 of 1");
  await assertOnScreen(link(/^Call 380$/));
  const failure = step("weigh crate-380");
  await assertOnScreen(failure.locator("mark"));
  assert.equal((await failure.locator("mark").innerText()).trim(), "error: the scale is broken");
  assert.doesNotMatch(await failure.innerText(), /weighing 75\n|--full/);
  await failure.getByRole("button", { name: "Show all" }).click();
  await shows(failure, "crate 380, weighing 75");

  await open("long-turn:1?event=699");
  await assertOnScreen(step("weigh crate-350").locator("summary"));
  assert.ok(await isOpen(step("weigh crate-350")));
});

test("earlier and later entries come without moving what is being read", async () => {
  await open("long-turn:1?call=200");
  const first = page.locator(".entry").first();
  const key = await first.getAttribute("data-key");
  await button("Earlier").scrollIntoViewIfNeeded();
  const before = await top(first);
  await button("Earlier").click();
  await link(/^Call 41$/).waitFor();
  assert.ok(Math.abs((await top(page.locator(`[data-key="${key}"]`))) - before) < 2);
  await shows(card("Replay"), "101 more steps");
  await button("Next ›").click();
  await shows(card("Replay"), "weigh crate-400");
  assert.equal(await card("Replay").getByRole("button", { name: "Next ›" }).count(), 0);
});

test("Back and a reload keep the scroll, what was open and how far was read", async () => {
  await open("long-session");
  await button("Next ›").click();
  const opened = step("count 8 30");
  await opened.locator("summary").click();
  const before = await top(opened);
  await opened.getByRole("link", { name: "call 30" }).click();
  await heading("Turn 8 of 10");
  await assertOnScreen(step("count 8 30"));
  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await heading("Count shelf 1");
    await settled();
    assert.ok(await isOpen(opened));
    assert.ok(Math.abs((await top(opened)) - before) < 2);
  }
});

test("a long turn keeps following, and loses nothing from the screen", async () => {
  await open("long-turn:1");
  await link("Go to the end").click();
  await shows(card("Replay"), "weigh crate-400");
  const first = await page.locator(".entry").first().innerText();
  // The second time, more than a page comes at once.
  for (const [from, to] of [
    [401, 401],
    [402, 600],
  ]) {
    for (let call = from; call <= to; call++) growing.run(`weigh crate-${call}`, "4 kg");
    await shows(card("Replay"), `weigh crate-${to}`);
    await assertOnScreen(step(`weigh crate-${to}`));
    assert.equal(await page.locator(".entry").first().innerText(), first);
  }
});

test("sub-agents are folded, and an open tool stays itself while two of them run", async () => {
  await open("two-agents:1");
  const [teas, coffees] = ["teas", "coffees"].map((name) => step(`sub-agent ${name}`));
  await shows(teas, "2 tool calls");
  assert.doesNotMatch(await card("Replay").innerText(), /ls teas|ls coffees/);
  for (const each of [teas, coffees]) await each.locator("> summary").click();
  await step("cat coffees/mocha").locator("summary").click();
  await shows(teas, "cat teas/assam");

  agents.teas.run("ls teas/green", "sencha").run("cat teas/green/sencha", "grassy");
  agents.coffees.run("ls coffees/decaf", "none");
  await shows(teas, "cat teas/green/sencha");
  await shows(coffees, "ls coffees/decaf");
  for (const again of [() => {}, () => page.reload().then(settled)]) {
    await again();
    const opened = await page.locator(".agent details[open]").allInnerTexts();
    assert.equal(opened.length, 1);
    assert.match(opened[0], /cat coffees\/mocha.*sweet/s);
  }
});

test("a link to a sub-agent's call opens the sub-agent at it", async () => {
  await open("two-agents:1?call=3");
  const chosen = page.locator(".agent[open] .chosen");
  assert.match(await chosen.innerText(), /^Call 3\b/);
  await assertOnScreen(chosen);
  assert.equal(await page.locator(".agent[open]").count(), 1);

  await open("two-agents");
  await step("sub-agent coffees").locator("> summary").click();
  await step("cat coffees/mocha").getByRole("link").click();
  await heading("Turn 1 of 1");
  assert.match(await chosen.innerText(), /cat coffees\/mocha.*sweet/s);
});

test("a call says that it was compacted and missed the cache, with messages before folded lines", async () => {
  await open("long-session:6:33");
  await shows(card("Compaction"), /compacted before this call.*from 43,200 to 5,000 tokens/);
  await shows(card("Cache miss"), "paid again for 5,100 of its 5,100 tokens");
  await shows(card("Cache miss"), "Since turn 6, call 32, the context was compacted");
  const changed = card("What changed");
  const messages = changed.getByRole("group", { name: "Messages" });
  await shows(messages, /\d+ messages dropped/);
  assert.ok((await top(messages)) < (await top(changed.locator(".hunks"))));
  assert.ok((await changed.locator(".line.remove").count()) < 30);
  await shows(changed.locator(".line.add"), "So far the shelves are counted.");
  assert.doesNotMatch(await changed.locator(".hunks").innerText(), /count 2 30/);
  await changed
    .getByText(/more removed lines/)
    .first()
    .click();
  assert.match(await changed.locator(".hunks").innerText(), /count 2 30/);

  await page.getByRole("navigation", { name: "Other calls" }).getByText("Next ›").click();
  await heading("Turn 6, call 34");
  assert.equal(await card("Compaction").or(card("Cache miss")).count(), 0);
});

test("the prompt is no removed line among the assistant's messages", async () => {
  await open("chat:1:2?base=prompt&only=assistant");
  await shows(card("What changed").locator(".line.add"), "pytest --color");
  assert.equal(await page.locator(".line.remove").count(), 0);
});

test("a baseline is named by its address, in Stella's sessions too", async () => {
  await open("48213:3:1");
  await card("What changed").getByRole("link", { name: "turn 2, call 5" }).first().click();
  await heading("Turn 2, call 5");
});

test("a change of mode alone shows as one", async () => {
  const work = join(home, ".stella/work");
  const journal = join(work, readdirSync(work)[0]);
  const ref = "refs/stella/ses-1772442724318-48213/tree";
  const endOfTurn = `${ref}~`;
  const listed = git(journal, ["ls-tree", endOfTurn]).replace(/100644(.*\tREADME\.md)/, "100755$1");
  const tree = git(journal, ["mktree"], `${listed}\n`);
  const commit = git(journal, ["cat-file", "commit", endOfTurn]).replace(
    /^tree \w+/,
    `tree ${tree}`,
  );
  const id = git(journal, ["hash-object", "-w", "-t", "commit", "--stdin"], `${commit}\n`);
  git(journal, ["update-ref", ref, id]);
  await open("48213:1");
  await shows(step("README.md"), "mode 100644 → 100755");
});

test("a session lists its own problems, and not its neighbour's", async () => {
  const shop = join(home, "shop");
  git(shop, ["init", "--quiet"]);
  git(shop, [
    "-c",
    "user.name=Dev",
    "-c",
    "user.email=dev@example.com",
    "commit",
    "--allow-empty",
    "-m",
    "Start",
  ]);
  const torn = new Transcript(home, "torn", { clock: { seconds: 5 } }).prompt("Tear it");
  appendFileSync(torn.path, '{"type": "assistant", "message": {\n');
  torn.run("git commit -m Start", "ok").reply("Torn.");
  await open("torn");
  await page.getByText("1 problem in reading 1 file").click();
  await shows(page, "torn.jsonl");
  await open("chat");
  assert.equal(await page.getByText(/problems? in reading/).count(), 0);
});

test("a mark shows where it was made, without a reload", async () => {
  await open("chat");
  execFileSync(inspect, [
    ...args,
    "mark",
    "chat:1:2",
    "--tag",
    "bug",
    "--note",
    "It guessed <here>",
  ]);
  const notes = async (within) => {
    await within.getByRole("note").waitFor();
    return await within.getByRole("note").allInnerTexts();
  };
  assert.deepEqual(await notes(card("Conversation")), ["bug It guessed <here>"]);
  await card("Marks").getByRole("link", { name: "turn 1, call 2" }).click();
  assert.deepEqual(await notes(page.locator(".chosen")), ["bug It guessed <here>"]);
  await link(/^Call 2$/).click();
  await heading("Turn 1, call 2");
  assert.deepEqual(await notes(page), ["bug It guessed <here>"]);
});

test("on a phone nothing is wider than the screen, and a file's name is whole", async () => {
  await page.setViewportSize(PHONE);
  for (const address of [
    "long-session:6:33",
    "two-agents:1?call=3",
    "long-turn:1?call=380",
    "chat:1",
    "chat",
  ]) {
    await open(address);
    assert.equal(
      await page.evaluate(() => document.documentElement.scrollWidth),
      PHONE.width,
      address,
    );
  }
  const paths = await page.locator("summary .path").all();
  assert.equal(paths.length, 2);
  for (const path of paths) {
    await path.scrollIntoViewIfNeeded();
    await assertOnScreen(path);
    assert.equal(
      await path.innerText(),
      "services/checkout/pricing/discounts/seasonal/cart_total.py",
    );
  }
  await page.setViewportSize(DESKTOP);
});
