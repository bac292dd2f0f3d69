// Claude Code transcripts for the browser tests, too large or too alive to keep as files.

import { appendFileSync, mkdirSync, writeFileSync } from "node:fs";
import { dirname, join } from "node:path";

const WORKSPACE = "/home/dev/shop";

/** A transcript that is written line by line, as a running agent's is. */
export class Transcript {
  #lines = 0;

  /** A sub-agent's has its `agentId`, and shares the `clock` of its session. */
  constructor(home, id, { agentId, clock = { seconds: 0 } } = {}) {
    Object.assign(this, { home, id, agentId, clock });
    const name = agentId ? `${id}/subagents/agent-${agentId}` : id;
    this.path = join(home, ".claude/projects/-home-dev-shop", `${name}.jsonl`);
    mkdirSync(dirname(this.path), { recursive: true });
  }

  #uuid(line) {
    return line > 0 ? `${this.agentId ?? this.id}-${line}` : null;
  }

  record(fields) {
    const record = {
      parentUuid: this.#uuid(this.#lines),
      uuid: this.#uuid(++this.#lines),
      sessionId: this.id,
      agentId: this.agentId,
      isSidechain: Boolean(this.agentId),
      cwd: WORKSPACE,
      version: "2.1.112",
      timestamp: new Date(Date.UTC(2026, 2, 5, 9, 0, this.clock.seconds++)).toISOString(),
      ...fields,
    };
    appendFileSync(this.path, `${JSON.stringify(record)}\n`);
    return this;
  }

  prompt(content) {
    return this.record({ type: "user", message: { role: "user", content } });
  }

  /** One call. Its prompt had `read` tokens from the cache, and `written` more. */
  call(content, { read = 1000, written = 0, stop = "tool_use" } = {}) {
    const id = this.#uuid(this.#lines + 1);
    const usage = {
      input_tokens: 0,
      output_tokens: 50,
      cache_read_input_tokens: read,
      cache_creation_input_tokens: written,
    };
    const message = {
      id,
      role: "assistant",
      model: "claude-sonnet-4-6",
      content,
      stop_reason: stop,
      usage,
    };
    return this.record({ type: "assistant", requestId: id, message });
  }

  reply(text, options) {
    return this.call([{ type: "text", text }], { stop: "end_turn", ...options });
  }

  result(id, content, { failed = false, details } = {}) {
    const block = { type: "tool_result", tool_use_id: id, content, is_error: failed };
    return this.record({
      type: "user",
      message: { role: "user", content: [block] },
      toolUseResult: details,
    });
  }

  tool(name, input, output, options) {
    const id = `tool-${this.#uuid(this.#lines + 1)}`;
    return this.call([{ type: "tool_use", id, name, input }], options).result(id, output, options);
  }

  run(command, output, options) {
    return this.tool("Bash", { command }, output, options);
  }

  edit(name, originalFile, oldString, newString) {
    const filePath = `${WORKSPACE}/${name}`;
    const input = { file_path: filePath, old_string: oldString, new_string: newString };
    return this.tool("Edit", input, "ok", {
      details: { filePath, oldString, newString, originalFile },
    });
  }

  retry(retryAttempt) {
    return this.record({
      type: "system",
      subtype: "api_error",
      retryAttempt,
      error: { status: 529, message: "Overloaded" },
    });
  }

  compact(preTokens, postTokens) {
    const boundary = {
      type: "system",
      subtype: "compact_boundary",
      parentUuid: null,
      logicalParentUuid: this.#uuid(this.#lines),
    };
    this.record({ ...boundary, compactMetadata: { trigger: "auto", preTokens, postTokens } });
    return this.record({
      type: "user",
      isCompactSummary: true,
      message: { role: "user", content: "So far the shelves are counted." },
    });
  }

  /** One call that starts a sub-agent of each type, and their transcripts. */
  subAgents(...types) {
    const brief = (type) => `Count the ${type}`;
    this.call(
      types.map((type) => ({
        type: "tool_use",
        id: type,
        name: "Agent",
        input: { subagent_type: type, prompt: brief(type) },
      })),
    );
    return types.map((type) => {
      const child = new Transcript(this.home, this.id, { agentId: type, clock: this.clock });
      writeFileSync(
        child.path.replace(/jsonl$/, "meta.json"),
        JSON.stringify({ agentType: type, toolUseId: type }),
      );
      return child.prompt(brief(type));
    });
  }
}

export function numbered(count, line) {
  return Array.from({ length: count }, (_, index) => line(index + 1)).join("\n");
}

/** `long-turn`: one unfinished turn of 400 calls and 2 MB. Call 380 fails, 150 lines into its output. */
export function longTurn(home) {
  const session = new Transcript(home, "long-turn").prompt("Weigh every crate");
  for (let call = 1; call <= 400; call++) {
    const failed = call === 380;
    const line = (at) =>
      failed && at === 150 ? "error: the scale is broken" : `crate ${call}, weighing ${at}`;
    session.run(`weigh crate-${call}`, numbered(200, line), { failed });
  }
  return session;
}

/**
 * `long-session`: 10 turns of 60 calls. The context is compacted before 6:33. 3:17 loses the whole
 * cache, right after 3:16 lost a little.
 */
export function longSession(home) {
  const session = new Transcript(home, "long-session");
  let size = 10_000;
  for (let turn = 1; turn <= 10; turn++) {
    session.prompt(`Count shelf ${turn}`);
    for (let call = 1; call <= 60; call++) {
      if (turn === 6 && call === 33) {
        session.compact(size, 5000);
        size = 5000;
      }
      const lost = { "3:16": 2000, "3:17": size, "6:33": size }[`${turn}:${call}`] ?? 0;
      const usage = { read: size - lost, written: lost + 100 };
      if (call === 60) session.reply(`Shelf ${turn} is counted.`, usage);
      else session.run(`count ${turn} ${call}`, `${call} jars`, usage);
      size += 100;
    }
  }
}

/** `two-agents`: the sub-agents `teas` and `coffees`, both still running. */
export function twoSubAgents(home) {
  const session = new Transcript(home, "two-agents").prompt("Take stock");
  const [teas, coffees] = session.subAgents("teas", "coffees");
  teas.run("ls teas", "assam");
  coffees.run("ls coffees", "mocha");
  teas.run("cat teas/assam", "malty");
  coffees.run("cat coffees/mocha", "sweet");
  return { teas, coffees };
}

/** `chat`: two short turns with Markdown, markup, colour codes, an edit and retries. */
export function chat(home) {
  new Transcript(home, "chat")
    .prompt("Mend the total")
    .retry(1)
    .retry(2)
    .retry(3)
    .run("pytest --color", "\x1b[32m3 passed\x1b[0m")
    .edit(
      "services/checkout/pricing/discounts/seasonal/cart_total.py",
      "def total():\n    return 0\n",
      "return 0",
      "return sum(prices)",
    )
    .reply(
      "## Done\n\nIt is **mended**:\n\n- call `total()`\n- <img src=x onerror=alert(1)> [docs](https://example.com/a)\n\n```python\nprint(total())\n```\n\n| Tea | Price |\n|---|---|\n| Assam | 4 |",
    )
    .prompt("Thanks")
    .reply("You are welcome.", { stop: null });
}
