// The types that the scripts are checked against fit what the server really sends.

import { execFileSync } from "node:child_process";
import { copyFileSync, writeFileSync } from "node:fs";
import { join } from "node:path";
import { test } from "node:test";

import { serve } from "./browser.js";
import { sample } from "./support.js";

const REQUESTS = [
  "blame?path=cart.py",
  "cache?min_lost=1",
  "changes?target=1&word_diff=1",
  "commits",
  "context?target=last:1:2",
  "context-kinds?target=last",
  "context_diff?target=last:3:1&stat=1",
  "failures?name=bash",
  "find?words=cart",
  "limits?until=2026-03-04&budget=1",
  "outcomes?by=file",
  "period?since=7d",
  "search?text=cart",
  "session?target=last",
  "sessions",
  "timeline?target=last",
  "tokens?cost=1",
  "tokens?target=last:1:2",
  "tools",
  "usage?by=day,model",
  "waste",
  "workspaces?totals=1",
];

const { home, args } = sample();
const url = new URL(await serve(args));
const local = (path) => new URL(path, import.meta.url).pathname;

test("each reply has the keys and the types that were made for its route", async () => {
  const lines = ['import type { Envelope, Replies } from "./replies.js";'];
  for (const request of REQUESTS) {
    const headers = { Authorization: `Bearer ${url.searchParams.get("token")}` };
    const body = await (await fetch(`${url.origin}/api/${request}`, { headers })).text();
    lines.push(`(${body}) satisfies Replies["${request.split("?")[0]}"] & Envelope;`);
  }
  execFileSync(process.execPath, [local("reply-types.js")]);
  copyFileSync(local("../../stella-inspect-cli/assets/replies.d.ts"), join(home, "replies.d.ts"));
  writeFileSync(join(home, "check.ts"), lines.join("\n"));
  const options = { cwd: home, stdio: "inherit" };
  execFileSync(local("node_modules/.bin/tsc"), ["--noEmit", "--strict", "check.ts"], options);
});
