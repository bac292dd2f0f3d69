// A real browser walks the page, from the workspaces down to one message.

import assert from "node:assert/strict";
import { test } from "node:test";

import { browse, serve } from "./browser.js";
import { Transcript } from "./generate.js";
import { sample } from "./support.js";

const { home, args } = sample();
const url = await serve(args);
const { page, card, link, heading, shows, open } = await browse(url);

test("the descent has no dead end", async () => {
  await page.goto(`${url}#/`);
  await heading("Workspaces");
  await link("shop").click();
  await heading("shop");
  assert.equal(await card("Sessions").locator("tbody tr").count(), 3);
  await shows(card("Sessions").locator("td.wide"), "crashed");
  assert.equal(await card("Cost by day").locator("a:has(rect:not(.reach))").count(), 3);
  await shows(card("Tools"), "p99");

  await link("The cart total ignores quantities").click();
  await card("Turns").waitFor();
  await shows(card("Residue"), "Lessons");
  await shows(card("Residue"), "Tasks");
  assert.ok(await card("Findings").locator("li a").count());
  assert.ok(await card("Context by call").locator("circle.miss").count());

  await card("Turns").getByRole("link", { name: "Turn 1" }).click();
  await heading("Turn 1 of 3");
  await shows(card("Changed files"), "cart.py");
  await shows(card("Replay").locator("details[open]"), "FAILED");

  await link("Call 2").click();
  await heading("Turn 1, call 2");
  await shows(card("What changed").locator(".line.add"), "tool_result");
  await link("Context").click();
  await shows(card("Context"), "Round half a cent up.");

  const deepest = page.url();
  await page.goto("about:blank");
  await page.goto(deepest);
  await shows(card("Context"), "4 messages");
});

test("a miss in the chart opens its diff, with words picked out and the base named", async () => {
  await open("last");
  await link(/cache miss: system changed/).click();
  await heading("Turn 3, call 1");
  await link("System").click();
  await shows(card("What changed"), "lines in system messages");
  assert.deepEqual(await card("What changed").locator("del").allTextContents(), ["up"]);
  await shows(card("What changed"), "exact");
  await shows(card("What changed"), "turn 2, call 5");
  await link("Prompt").click();
  await shows(card("What changed"), "prompt as submitted");
});

test("a prompt full of markup stays text", async () => {
  await open();
  await page.getByRole("searchbox").fill("earl grey");
  await page.keyboard.press("Enter");
  await card("Results").getByRole("link", { name: "A tea named" }).click();
  await shows(card("Replay").locator(".prompt"), "<b>Earl Grey</b><script>alert(1)</script>");
  await shows(page.getByRole("group", { name: "Tendencies" }), "retries 1");
  assert.equal(await page.locator("main b, main script, main img").count(), 0);
});

test("the keyboard goes down, along and up", async () => {
  await open("last");
  await card("Turns").getByRole("link", { name: "Turn 1" }).focus();
  for (const [keys, title] of [
    [["j", "j", "k", "k", "Enter"], "Turn 1 of 3"],
    [["]"], "Turn 2 of 3"],
    [["u"], "The cart total"],
  ]) {
    for (const key of keys) await page.keyboard.press(key);
    await heading(title);
  }
});

test("no view is wider than a phone, and dark is dark", async () => {
  await page.setViewportSize({ width: 375, height: 700 });
  await page.emulateMedia({ colorScheme: "dark" });
  for (const address of ["", "last", "last:1", "last:3:1", "last:3:1?view=context"]) {
    await open(address);
    await page.locator("main[aria-busy=false]").waitFor();
    assert.equal(await page.evaluate(() => document.documentElement.scrollWidth), 375, address);
  }
  const background = () => page.evaluate(() => getComputedStyle(document.body).backgroundColor);
  assert.equal(await background(), "rgb(15, 18, 22)");
  await page.getByRole("button", { name: /light and dark/ }).click();
  assert.equal(await background(), "rgb(246, 247, 249)");
});

test("a new session and a new turn appear by themselves, and the reader keeps their place", async () => {
  await open();
  const session = new Transcript(home, "live").prompt("Count the teas");
  await link("Count the teas").click();
  await card("Turns").waitFor();
  session.prompt("And the coffees").run("cat coffees", "mocha\n".repeat(200));
  await card("Turns").getByRole("link", { name: "Turn 2" }).click();
  await heading("Turn 2 of 2");

  await card("Replay").locator("summary").click();
  await page.evaluate(() => scrollTo(0, 50));
  session.reply("There are two hundred.");
  await shows(card("Replay"), "There are two hundred.");
  assert.equal(await card("Replay").locator("details[open]").count(), 1);
  assert.deepEqual(await page.evaluate(() => [scrollY, document.activeElement.tagName]), [
    50,
    "SUMMARY",
  ]);
});
