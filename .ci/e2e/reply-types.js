// Writes assets/replies.d.ts: the type of each route's reply, from the Rust types that serialise it.
//
// Those types are the replies' schema. Reading their source costs the libraries no dependency and
// the build no time. replies.test.js checks the result against real replies.

import { readdirSync, readFileSync, writeFileSync } from "node:fs";

/** @typedef {{attributes: string, text: string}} Member A field or a variant. */
/** @typedef {{path: string, text: string}} File */
/** @typedef {{file: File, attributes: string, kind: string, name: string, body: string}} Item */

const ROOT = new URL("../../", import.meta.url);
const CRATES = ["stella-inspect-cli", "stella-tendencies", "stella-journal", "stella-sessions"];
const ITEM =
  /^( *)((?:#\[[^\]]*\]\s+)+)(?:pub\S* )?(struct|enum) (\w+)(?:<[^>]*>)? ?(\{\n.*?\n\1\}|\([^;]*\))/gms;

const NUMBER = /^([ui](\d+|size)|NonZero\w+|f32|f64|Usd)$/;
const STRING = /^(String|str|Path|PathBuf|Timestamp|Date|SignedDuration|char)$/;
/** What a type with a `Serialize` of its own, or a `serialize_with` function, writes instead. */
const WRITTEN_AS = new Map([
  ...["Address", "FindingKind", "Outcome", "StoreTime", "Tendency", "Text", "as_word", "lossy"].map(
    (name) => /** @type {const} */ ([name, "String"]),
  ),
  ["Hunks", "Vec<Hunk>"],
  ["Spend", "SpendKeys"],
  ["Totals", "Keys"],
  ["count", "usize"],
  ["lossy_if_some", "Option<String>"],
  ["spend_keys", "SpendKeys"],
]);

/** The types that write a map key by key. */
const MAPS = new Map([
  [
    "CreditSum",
    "{ credits?: number | null; credits_of?: string | null; credits_is_lower_bound?: boolean }",
  ],
  ["Tendencies", "Record<string, number | Record<string, number | Gap> | null>"],
]);

/** @type {File[]} */
const files = CRATES.flatMap((crate) =>
  readdirSync(new URL(`${crate}/src`, ROOT), { recursive: true, encoding: "utf8" })
    .map((name) => `${crate}/src/${name}`)
    .filter((path) => path.endsWith(".rs") && !path.includes("/readers/"))
    .sort()
    .map((path) => ({
      path,
      text: readFileSync(new URL(path, ROOT), "utf8").replace(/^ *\/\/.*\n/gm, ""),
    })),
);

/** @type {Item[]} */
const items = files
  .flatMap((file) =>
    [...file.text.matchAll(ITEM)].map(([, , attributes, kind, name, body]) => {
      return { file, attributes, kind, name, body };
    }),
  )
  .filter((item) => /\bSerialize\b/.test(item.attributes));

/** The TypeScript of each item that a reply reaches. @type {Map<Item, string>} */
const declared = new Map();

/** Splits what is between a pair of brackets at its own commas. @param {string} text @returns {string[]} */
function listed(text) {
  const parts = [""];
  let depth = 0;
  for (const [token] of text.slice(1, -1).matchAll(/"[^"]*"|./gs)) {
    depth += Number("<([{".includes(token)) - Number(">)]}".includes(token));
    if (token === "," && depth === 0) parts.push("");
    else parts[parts.length - 1] += token;
  }
  return parts.map((part) => part.trim()).filter(Boolean);
}

/** @param {string} body @returns {Member[]} */
function members(body) {
  return listed(body)
    .map((member) => {
      const [, attributes, text] = member.match(/^((?:#\[[^\]]*\]\s+)*)(?:pub\S* )?(.*)$/s) ?? [];
      return { attributes, text };
    })
    .filter(({ attributes }) => !setting(attributes, "skip"));
}

/** The value of a `#[serde]` setting, or its name if it has none.
 * @param {string} attributes @param {string} name @returns {string | undefined} */
function setting(attributes, name) {
  const found = attributes.match(new RegExp(`serde\\([^)]*?\\b(${name})\\b(?: = "([^"]*)")?`));
  return found?.[2] ?? found?.[1];
}

/** The item that `name` means in `file`: its own, or else the one whose path shares most with the
 * `use` that names it. @param {string} name @param {File} file @returns {Item | undefined} */
function resolve(name, file) {
  const last = name.split("::").at(-1);
  const use = file.text.match(new RegExp(`^use [^;]*\\b${name.split("::")[0]}\\b`, "m"))?.[0];
  const written = `${use ?? "crate"} ${name}`.replace(/\b(crate|self|super)\b/, file.path);
  const words = new Set(written.split(/[^a-z]+/));
  /** @type {(item: Item) => number} */
  const nearness = (item) => {
    if (item.file === file) return last === name ? Infinity : -Infinity;
    const path = item.file.path.split(/[^a-z]+/);
    return 100 * path.filter((word) => words.has(word)).length - path.length;
  };
  return items.filter((item) => item.name === last).sort((a, b) => nearness(b) - nearness(a))[0];
}

/** @param {string} rust @param {File} file @returns {string} */
function typeOf(rust, file) {
  const bare = rust.replace(/^&('\w+ )?/, "");
  if (bare === "()") return "null";
  if (bare.startsWith("(")) return `[${listed(bare).map((each) => typeOf(each, file))}]`;
  if (bare.startsWith("[")) return `Array<${typeOf(bare.slice(1, -1).split(";")[0], file)}>`;
  const [, path, within] = bare.match(/^([\w:]+)(<.*>)?$/s) ?? [];
  const name = path.split("::").at(-1) ?? path;
  const inner = listed(within ?? "<>").filter((each) => !each.startsWith("'"));
  const [first, second] = inner.map((each) => typeOf(each, file));
  const instead = WRITTEN_AS.get(name);
  const item = resolve(path, file);
  if (instead && item?.file !== file) return typeOf(instead, file);
  if (name === "Option") return `${first} | null`;
  if (["Arc", "Box", "Cow"].includes(name)) return first;
  if (/(Vec|Set)$/.test(name)) return `Array<${first}>`;
  if (name.endsWith("Map")) return `Record<string, ${second}>`;
  if (MAPS.has(name)) return name;
  if (name === "bool") return "boolean";
  if (NUMBER.test(name)) return "number";
  if (STRING.test(name)) return "string";
  if (!item) return "unknown";
  if (!declared.has(item)) declared.set(item, "").set(item, definition(item));
  return nameOf(item);
}

/** Its Rust name, after that of its module. @param {Item} item @returns {string} */
function nameOf(item) {
  const module = item.file.path.replace(/^stella-(inspect-)?|\/src|\/commands|(\/mod)?\.rs$/g, "");
  return module.replace(/(?:^|[^a-z])([a-z])/g, (_, letter) => letter.toUpperCase()) + item.name;
}

/** The type of a struct's or a variant's fields. @param {string} body @param {File} file @returns {string} */
function fields(body, file) {
  if (body.startsWith("(")) return typeOf(members(body)[0].text, file);
  const [keys, flattened] = /** @type {string[][]} */ ([[], []]);
  for (const { attributes, text } of members(body)) {
    const [, name, rust] = text.match(/^(?:r#)?(\w+): (.*)$/s) ?? [];
    const type = typeOf(setting(attributes, "serialize_with") ?? rust, file);
    const [key, some] = [setting(attributes, "rename") ?? name, type.replace(/ \| null$/, "")];
    if (setting(attributes, "flatten")) flattened.push(some === type ? type : `Partial<${some}>`);
    else
      keys.push(
        setting(attributes, "skip_serializing_if") ? `${key}?: ${some}` : `${key}: ${type}`,
      );
  }
  return [`{ ${keys.join("; ")} }`, ...flattened].join(" & ");
}

/** @param {Item} item @returns {string} */
function definition({ file, attributes, kind, body }) {
  const into = setting(attributes, "into");
  if (into) return typeOf(into, file);
  if (kind === "struct") return fields(body, file);
  const tag = setting(attributes, "tag");
  const variants = members(body).map((variant) => {
    const [, name, held] = variant.text.match(/^(\w+) ?([({].*)?/s) ?? [];
    const snake = name.replace(/\B[A-Z]/g, "_$&").toLowerCase();
    const cased = setting(attributes, "rename_all") ? snake : name;
    const word = `"${setting(variant.attributes, "rename") ?? cased}"`;
    const content = held && fields(held, file);
    if (setting(attributes + variant.attributes, "untagged")) return content || "null";
    if (tag) return `{ ${tag}: ${word} }${content ? ` & ${content}` : ""}`;
    return content ? `{ ${word}: ${content} }` : word;
  });
  const isTold = tag || variants.some((variant) => /^("|null)/.test(variant));
  return `${isTold ? "OneOf" : "Merged"}<${variants.join(" | ")}>`;
}

const ROUTE = /(?:Command::\w+::<(\w+)>\(\s*"(\w+)"|"([\w-]+)" => route\(plain::<(\w+)>)/g;
const routes = files.flatMap((file) =>
  [...file.text.matchAll(ROUTE)].map((found) => {
    const answer = new RegExp(`impl Query for ${found[1] ?? found[4]} \\{\\s*type Answer = (\\w+)`);
    const home = files.find(({ text }) => answer.test(text)) ?? file;
    return `"${found[2] ?? found[3]}": ${typeOf(home.text.match(answer)?.[1] ?? "", home)}`;
  }),
);
const [problem, revision, workspaces] = ["Problem", "Revision", "WorkspaceList", "Gap"].map(
  (name) => typeOf(name, files[0]),
);

// The scripts use the short name of a type, which it has unless another in a reply is named alike.
const reached = [...declared.keys()];
const short = reached.filter((item) => reached.every((it) => it === item || it.name !== item.name));
const types = [
  ...MAPS,
  ...[...declared].map(([item, type]) => [nameOf(item), type]),
  ...short.map((item) => [item.name, nameOf(item)]),
];

writeFileSync(
  new URL("stella-inspect-cli/assets/replies.d.ts", ROOT),
  `// Made by .ci/e2e/reply-types.js.

/** A union whose members can be asked for each other's keys. */
type OneOf<T, All = T> = T extends object ? T & { [K in Exclude<KeyOf<All>, keyof T>]?: never } : T;
/** A union with no tag, as one object that may have the keys of any member. */
type Merged<T> = { [K in KeyOf<T>]?: ValueOf<T, K> };
type ValueOf<T, K> = T extends unknown ? T[K & keyof T] : never;
type KeyOf<T> = T extends object ? keyof T : never;

export type Envelope = { schema_version: number; problems: ${problem}[]; hints?: string[] };
export type Replies = {
  revision: ${revision};
  workspaces: ${workspaces};
  ${routes.join(";\n  ")};
};
${types.map(([name, type]) => `export type ${name} = ${type};`).join("\n")}
`,
);
