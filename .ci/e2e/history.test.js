// Back and a reload keep the reader's place, and a request that fails is tried again.

import assert from "node:assert/strict";
import { appendFileSync } from "node:fs";
import { test } from "node:test";

import { browse, serve } from "./browser.js";
import { Transcript } from "./generate.js";
import { sample } from "./support.js";

const { home, args } = sample();
for (let jar = 1; jar <= 25; jar++) {
  const session = new Transcript(home, `jar-${jar}`).prompt(`Label jar ${jar}`).reply("Done.");
  if (jar === 1) appendFileSync(session.path, "not JSON\n");
}

const url = await serve(args);
const { page, complaints, card, link, heading, shows, open, figure } = await browse(url);

test("Back and a reload keep the scroll, what was open and the row", async () => {
  await open();
  await page.getByText("1 problem in reading").click();
  const row = link("A tea named");
  await row.focus();
  const scroll = await page.evaluate(() => scrollY);
  assert.ok(scroll > 300);
  await page.keyboard.press("Enter");
  await heading("A tea named");
  assert.equal(await page.evaluate(() => scrollY), 0);

  for (const comeBack of [() => page.goBack(), () => page.reload()]) {
    await comeBack();
    await heading("All workspaces");
    assert.equal(await page.evaluate(() => scrollY), scroll);
    assert.ok(await page.getByText("jar-1.jsonl").isVisible());
    assert.ok(await row.evaluate((it) => it === document.activeElement));
  }
});

/** Fails the requests for the list of sessions, until the function that it gives is called. */
async function breakSessions(options) {
  const pattern = "**/api/sessions?*";
  await page.route(pattern, (route) => route.abort(), options);
  return async () => {
    await page.unroute(pattern);
    await figure("Sessions", "28");
    assert.ok(complaints.splice(0).every((said) => said.includes("ERR_FAILED")));
  };
}

test("a request that fails once is not noticed", async () => {
  const mend = await breakSessions({ times: 1 });
  await open();
  assert.equal(await card("No answer").count(), 0);
  await mend();
});

test("a view that got no answer says so, and shows once the server is back", async () => {
  const mend = await breakSessions();
  await open();
  await shows(card("No answer"), "Trying again");
  await shows(page.getByRole("status"), "not connected");
  await mend();
  assert.equal(await page.getByRole("status").textContent(), "");
});
