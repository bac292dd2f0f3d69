// A private copy of the sample, and the `inspect` under test.

import { cpSync, mkdtempSync, rmSync } from "node:fs";
import { tmpdir } from "node:os";
import { join } from "node:path";
import { after } from "node:test";

export const inspect =
  process.env.INSPECT ?? new URL("../../target/debug/inspect", import.meta.url).pathname;

/** A copy with only Stella's sessions, since tests write their own transcripts, unless `whole`. */
export function sample({ whole = false } = {}) {
  const home = mkdtempSync(join(tmpdir(), "inspect-"));
  cpSync(new URL("../../examples/home", import.meta.url), home, { recursive: true });
  for (const folder of whole ? [] : [".claude", ".codex"]) {
    rmSync(join(home, folder), { recursive: true });
  }
  after(() => rmSync(home, { recursive: true }));
  return { home, args: ["--home", home, "-C", join(home, "shop")] };
}
