// A server, and a real browser on its page. A test fails if the page logs an error or leaves its origin.

import assert from "node:assert/strict";
import { execFileSync, spawn } from "node:child_process";
import { once } from "node:events";
import { readFileSync } from "node:fs";
import { after, afterEach } from "node:test";

import { chromium } from "playwright-core";

import { inspect } from "./support.js";

export const PHONE = { width: 375, height: 700 };
export const DESKTOP = { width: 1200, height: 700 };

/** Starts `inspect ARGS serve`, and gives its URL. */
export async function serve(args) {
  const server = spawn(inspect, [...args, "serve", "--port", "0", "--token"], {
    env: { TZ: "UTC" },
    stdio: ["ignore", "pipe", "inherit"],
  });
  after(() => server.kill());
  return `${(await once(server.stdout, "data"))[0]}`.trim();
}

/** A page on the server at `url`. With `ASSETS_FROM_DISK=1`, an edit of a script needs no build. */
export async function browse(url, options = {}) {
  const browser = await chromium.launch({
    executablePath:
      process.env.CHROMIUM ?? `${execFileSync("sh", ["-c", "command -v chromium"])}`.trim(),
    args: ["--disable-gpu", "--disable-quic"],
  });
  after(() => browser.close());
  const page = await browser.newPage({ viewport: DESKTOP, timezoneId: "UTC", ...options });
  page.setDefaultTimeout(Number(process.env.TIMEOUT_MS ?? 60_000));
  if (process.env.ASSETS_FROM_DISK) {
    await page.route("**/assets/**", (route) => {
      const path = new URL(route.request().url()).pathname;
      const file = new URL(`../../stella-inspect-cli${path}`, import.meta.url);
      const type = { js: "text/javascript", css: "text/css", svg: "image/svg+xml" };
      return route.fulfill({ body: readFileSync(file), contentType: type[path.split(".").pop()] });
    });
  }

  const complaints = [];
  page.on("pageerror", (error) => complaints.push(error.message));
  page.on("console", (message) => message.type() === "error" && complaints.push(message.text()));
  page.on("dialog", (dialog) => complaints.push(`a dialog opened: ${dialog.message()}`));
  page.on("request", (request) => {
    if (new URL(request.url()).hostname !== "127.0.0.1") complaints.push(request.url());
  });
  afterEach(() => assert.deepEqual(complaints.splice(0), []));

  const settled = () => page.locator("main[aria-busy=false]").waitFor();
  const card = (name) => page.getByRole("region", { name, exact: true });
  return {
    page,
    complaints,
    settled,
    card,
    link: (name) => page.getByRole("link", { name }).first(),
    heading: (name) => page.getByRole("heading", { level: 1, name }).waitFor(),
    shows: (locator, text) => locator.getByText(text).first().waitFor(),
    /** Waits until the headline figure of this name reads `value`. */
    figure: (name, value) =>
      page.locator(`.figures dt:text-is("${name}") + dd:text-is("${value}")`).waitFor(),
    /** The cells under a title, in the table of a card. */
    async column(name, title) {
      const at = (await card(name).locator("th").allTextContents()).indexOf(title);
      assert.notEqual(at, -1, `${name} has no column ${title}`);
      return (
        await card(name)
          .locator(`td:nth-child(${at + 1})`)
          .allInnerTexts()
      ).map((text) => text.trim());
    },
    /** Loads the page afresh, at an address in any workspace. */
    async open(address = "") {
      await page.goto("about:blank");
      await page.goto(`${url}#/all/${address}`);
      await settled();
    },
  };
}
