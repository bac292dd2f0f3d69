// A real browser walks the page, from the workspaces down to one message.

import assert from "node:assert/strict";
import { appendFileSync, mkdirSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { browse, serve } from "./browser.js";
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
  await shows(card("Sessions"), "crashed");
  assert.equal(await card("Cost by day").locator("rect.whole").count(), 3);
  await shows(card("Tools"), "p99");

  await link("The cart total ignores quantities").click();
  await card("Turns").waitFor();
  await shows(card("Residue"), "Lessons");
  await shows(card("Residue"), "Tasks");
  assert.ok(await card("Findings").locator("li a").count());
  assert.ok(await card("Context by call").locator("circle.miss").count());

  await card("Turns").getByRole("link").first().click();
  await heading("Turn 1 of 3");
  await shows(card("File changes"), "cart.py");
  await card("Replay").locator("summary", { hasText: "exit 1" }).first().click();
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
  await shows(card("What changed"), "execution 3");
  await link("Prompt").click();
  await shows(card("What changed"), "prompt as submitted");
});

test("a prompt full of markup stays text", async () => {
  await open();
  await page.getByRole("searchbox").fill("earl grey");
  await page.keyboard.press("Enter");
  await card("Sessions").locator("tr", { hasText: "prompt" }).getByRole("link").click();
  await shows(card("Replay").locator(".person"), "<b>Earl Grey</b><script>alert(1)</script>");
  await shows(page.getByRole("group", { name: "Tendencies" }), "retries 1");
  assert.equal(await page.locator("main b, main script, main img").count(), 0);
});

test("the keyboard goes down, along and up", async () => {
  await open("last");
  await card("Turns").waitFor();
  for (const [keys, title] of [
    [["j", "j", "k", "Enter"], "Turn 1 of 3"],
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
  const project = join(home, ".claude/projects/-home-dev-shop");
  let lines = 0;
  const say = (type, message) => {
    const timestamp = new Date(Date.UTC(2026, 2, 5, 9, lines)).toISOString();
    const record = {
      type,
      message,
      timestamp,
      cwd: "/home/dev/shop",
      sessionId: "live",
      parentUuid: lines ? `u${lines}` : null,
      uuid: `u${++lines}`,
    };
    appendFileSync(join(project, "live.jsonl"), `${JSON.stringify(record)}\n`);
  };
  const reply = (block) =>
    say("assistant", {
      id: `m${lines}`,
      model: "claude-sonnet-4-6",
      role: "assistant",
      content: [block],
      usage: { input_tokens: 9, output_tokens: 9 },
    });

  await open();
  await heading("All workspaces");
  mkdirSync(project, { recursive: true });
  say("user", { role: "user", content: "Count the teas" });
  await link("Count the teas").click();
  await card("Turns").waitFor();
  say("user", { role: "user", content: "And the coffees" });
  reply({ type: "tool_use", id: "t", name: "Bash", input: { command: "cat coffees" } });
  say("user", {
    role: "user",
    content: [{ type: "tool_result", tool_use_id: "t", content: "mocha\n".repeat(200) }],
  });
  await link("And the coffees").click();

  await card("Replay").locator("summary").click();
  await page.evaluate(() => scrollTo(0, 150));
  reply({ type: "text", text: "There are two hundred." });
  await shows(card("Replay"), "There are two hundred.");
  assert.equal(await card("Replay").locator("details[open]").count(), 1);
  assert.deepEqual(await page.evaluate(() => [scrollY, document.activeElement.tagName]), [
    150,
    "SUMMARY",
  ]);
});
