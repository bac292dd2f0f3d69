// Takes the README's picture, of the sample: npm run screenshot

import { test } from "node:test";

import { browse, serve } from "./browser.js";
import { sample } from "./support.js";

const url = await serve(sample({ whole: true }).args);
const { page, card, link } = await browse(url, { viewport: { width: 1280, height: 1180 } });

test("docs/session.png", async () => {
  await page.goto(url);
  await link("The cart total").click();
  await card("Conversation").waitFor();
  await link(/cache miss: system changed/).hover();
  await page.screenshot({ path: new URL("../../docs/session.png", import.meta.url).pathname });
});
