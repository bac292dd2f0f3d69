// The files that a turn or a session changed, each of which opens to its diff.

import { getIfFound, NotFound, WHOLE } from "../api.js";
import { h } from "../dom.js";
import * as format from "../format.js";
import { showHunks } from "../hunks.js";
import { isOpened, lazy } from "../lazy.js";
import { scope } from "../links.js";
import { badge, card, fidelityBadge, notes } from "../parts.js";

/** @import { AnyReply } from "../api.js" */
/** @import { Child } from "../dom.js" */
/** @import { Place } from "../links.js" */
/** @import { ChangedFile, ChangeList } from "../replies.js" */

const TITLE = "Changed files";
/** The other files are folded. */
const FIRST_FILES = 6;

/** @param {Place} place @returns {Promise<{card: Element, replies: AnyReply[]}>} */
export async function changedFiles(place) {
  const target = { ...scope(place), target: place.address, limit: 0, max_bytes: WHOLE };
  const stat = await getIfFound("changes", { ...target, stat: true });
  if (stat instanceof NotFound) return { card: card(TITLE, notes([stat.message])), replies: [] };
  const isAnyOpen = stat.files.some((file) => isOpened(nameOf(file)));
  const whole = isAnyOpen && (await getIfFound("changes", { ...target, word_diff: true }));
  const changes = whole && !(whole instanceof NotFound) ? whole : stat;
  // What holds for every file is said once.
  const isAlike = changes.files.every((file) => file.fidelity === changes.fidelity);
  // An agent's notes and scratch files must not push the workspace's own into the fold.
  const rows = changes.files
    .toSorted((a, b) => Number(Boolean(a.outside)) - Number(Boolean(b.outside)))
    .map((file) => row(file, isAlike));
  const shown = rows.length > FIRST_FILES + 1 ? FIRST_FILES : rows.length;
  const more = h("summary.faint", null, format.counted(rows.length - shown, "more file"));
  const body = [
    totals(changes),
    rows.slice(0, shown),
    shown < rows.length && h("details.bare", { "data-key": "more" }, more, rows.slice(shown)),
  ];
  return { card: card(TITLE, body), replies: [changes] };
}

/** @param {ChangedFile} file @returns {string} */
function nameOf(file) {
  return `file ${file.worktree} ${file.path}`;
}

/** @param {{added: number | null, removed: number | null}} counts @returns {Child} */
function lineCounts({ added, removed }) {
  const signed = [
    h("span.good", null, `+${format.count(added)}`),
    " ",
    h("span.bad", null, `−${format.count(removed)}`),
  ];
  return Boolean(added || removed) && h("span.counts", null, signed);
}

/** One line for all of them, which opens to why there may be more. @param {ChangeList} changes @returns {Element} */
function totals(changes) {
  const { files, complete, gaps } = changes;
  const count = format.atLeast(format.counted(files.length, "file"), !complete);
  const line = [
    h("span.faint", null, files.length > 0 ? count : "No change to a file is recorded."),
    lineCounts(changes),
    files.length > 0 && fidelityBadge(changes.fidelity),
  ];
  if (gaps.length === 0) return h("p.row", null, line);
  const summary = h("summary", null, line, h("span.warn", null, "may be incomplete"));
  return h("details.bare", { "data-key": "gaps" }, summary, notes(gaps));
}

/** A path that breaks after its slashes, with the file's own name picked out.
 * @param {string} path @returns {Element} */
export function pathName(path) {
  const folders = path.split(/(?<=[\\/])/);
  const name = folders.pop();
  const start = folders.map((folder) => [folder, h("wbr")]);
  return h("code.path", null, h("span.faint", null, start), name);
}

/** @param {ChangedFile} file @param {boolean} isLikeAll @returns {Element} */
function row(file, isLikeAll) {
  const { old_mode, new_mode } = file;
  const mode = old_mode && new_mode && old_mode !== new_mode && `${old_mode} → ${new_mode}`;
  const isOpen = isOpened(nameOf(file));
  const summary = h(
    "summary",
    null,
    h("span.subject", null, file.old_path && [pathName(file.old_path), " → "], pathName(file.path)),
    file.status !== "modified" && h("span.status.faint", null, file.status),
    mode && badge(`mode ${mode}`, "other"),
    !isLikeAll && file.fidelity !== "exact" && h("span.status.warn", null, file.fidelity),
    lineCounts(file),
  );
  const remarks = [
    file.worktree && `It is in the work tree ${file.worktree}.`,
    file.outside && "It is outside the workspace.",
    mode && `Its mode changed from ${old_mode} to ${new_mode}.`,
    file.binary && "It is a binary file.",
    file.reason,
    file.added === 0 && file.removed === 0 && "Its lines are the same.",
  ].filter(Boolean);
  const body = [remarks.length > 0 && h("p.faint", null, remarks.join(" ")), showHunks(file.hunks)];
  return h(
    "details.file",
    { "data-key": nameOf(file), ...lazy(nameOf(file), isOpen) },
    summary,
    isOpen && body,
  );
}
