//! Transcripts, which have what was said and asked for, and no results.

use std::collections::BTreeMap;
use std::path::{Path, PathBuf};

use super::messages::{self, Messages};
use super::{FORMAT, tools};
use crate::model::{Fact, Origin, Outcome};
use crate::reader::wire::{self, Block};
use crate::reader::{Builder, Json, Search, first_lines, read_file};
use crate::readers::editors::{Located, Saved, interrupt, modified, name, records, stem};
use crate::{ProblemKind, SessionRef, map_parallel};

const FOLDER: &str = "agent-transcripts";
/// How many of a project's transcripts, and how much of each, are searched for its folder.
const FILES_TO_PLACE: usize = 20;
const LINES_TO_PLACE: usize = 200;

/// Every transcript, by its session's id.
pub(super) struct Transcripts(BTreeMap<String, Transcript>);

#[derive(Clone)]
pub(super) struct Transcript {
    /// Its own file, and then those of its sub-agents.
    pub files: Vec<PathBuf>,
    place: Option<Located>,
}

impl Transcripts {
    pub fn find(search: &mut Search<'_>, projects: &Path, known: &[Located]) -> Self {
        let mut all = BTreeMap::new();
        let mut folders =
            if search.look("transcripts", projects) { search.folders(projects) } else { vec![] };
        folders.retain(|project| project.join(FOLDER).is_dir());
        let lists = Vec::from_iter(folders.iter().map(|project| {
            let mut files = search.files(&project.join(FOLDER), 1, is_transcript);
            files.retain(|file| file.metadata().is_ok_and(|found| found.len() > 0));
            // Of two forms of one transcript, JSON has more.
            files.sort_by_key(|file| is_plain(file));
            (name(project), files)
        }));
        let places = map_parallel(&lists, |(slug, files)| place(slug, files, known));
        for ((_, files), place) in lists.into_iter().zip(places) {
            for file in files {
                let (id, place) = (stem(&file), place.clone());
                let sub_agents = sub_agents(&file);
                let mut files = vec![file];
                if sub_agents.is_dir() {
                    files.extend(search.files(&sub_agents, 0, is_transcript));
                }
                all.entry(id).or_insert(Transcript { files, place });
            }
        }
        Self(all)
    }

    pub fn get(&self, id: &str) -> Option<&Transcript> {
        self.0.get(id)
    }

    pub fn folder_of(&self, id: &str) -> Option<&Located> {
        self.0.get(id)?.place.as_ref()
    }

    pub fn folders(&self) -> impl Iterator<Item = &Located> {
        self.0.values().filter_map(|transcript| transcript.place.as_ref())
    }

    pub fn sessions(self) -> impl Iterator<Item = SessionRef> {
        self.0.into_values().map(Transcript::found)
    }
}

pub(super) fn claim(file: &Path) -> Option<SessionRef> {
    let is_prompt = |line: Json<'_>| {
        let content = line.get("message").get("content");
        (line.members().len() == 2 && line.get("role").word() == "user" && content.is_present())
            .then_some(())
    };
    first_lines(file, 1, is_prompt).ok()??;
    let files = vec![file.to_owned()];
    let project = file.ancestors().find(|folder| folder.ends_with(FOLDER)).and_then(Path::parent);
    let place = project.and_then(|project| place(&name(project), &files, &[]));
    Some(Transcript { files, place }.found())
}

fn is_transcript(name: &str) -> bool {
    name.ends_with(".jsonl") || name.ends_with(".txt")
}

fn is_plain(file: &Path) -> bool {
    file.extension().is_some_and(|extension| extension == "txt")
}

/// The folder `<id>/subagents`, whether the transcript is in `<id>` or beside it.
fn sub_agents(file: &Path) -> PathBuf {
    let is_within = file.parent().is_some_and(|folder| name(folder) == stem(file));
    if is_within {
        file.with_file_name("subagents")
    } else {
        file.with_extension("").join("subagents")
    }
}

/// The folder that a project's `slug` was made from. Many folders give one slug, so it is compared
/// with the `known` ones, and then with those above the paths that tool calls name.
fn place(slug: &str, files: &[PathBuf], known: &[Located]) -> Option<Located> {
    let words = |text: &str| {
        let words = text.split(|letter: char| !letter.is_ascii_alphanumeric());
        Vec::from_iter(words.filter(|word| !word.is_empty()).map(str::to_ascii_lowercase))
    };
    let slug = Some(words(slug)).filter(|slug| !slug.is_empty())?;
    let above = |path: String| {
        let ends = path.match_indices(['/', '\\']).map(|(end, _)| end).chain([path.len()]);
        let mut folders = ends.take(slug.len() + 2).map(|end| &path[..end]);
        folders.find(|folder| words(folder) == slug).map(str::to_owned)
    };
    let named = |line: Json<'_>| {
        wire::blocks(line.get("message").get("content")).into_iter().find_map(|block| {
            let Block::ToolCall { input, .. } = block else { return None };
            let folder = input.get("working_directory").or(input.get("target_directory"));
            folder.string().or_else(|| tools::path(input)).and_then(above)
        })
    };
    known.iter().find(|it| words(&it.folder.to_string_lossy()) == slug).cloned().or_else(|| {
        files.iter().take(FILES_TO_PLACE).find_map(|file| {
            Some(Located::new(first_lines(file, LINES_TO_PLACE, named).ok()??, [file.clone()]))
        })
    })
}

impl Transcript {
    fn found(self) -> SessionRef {
        let (files, place) = (self.files.clone(), self.place.clone());
        let mut saved = Saved::new(&FORMAT, &stem(&files[0]), files.clone(), move |out| {
            self.describe(out);
        });
        saved.inputs.push(sub_agents(&files[0]));
        saved.last_active = files.iter().filter_map(|file| modified(file)).max();
        let mut session = saved.found_at(place.as_ref());
        session.aliases = files[1..].iter().map(|file| stem(file)).collect();
        session
    }

    pub fn describe(&self, out: &mut Builder) {
        let messages = describe_file(out, &self.files[0]);
        self.describe_sub_agents(out, messages);
    }

    /// Each goes under the tool call whose brief it was given.
    pub fn describe_sub_agents(&self, out: &mut Builder, mut parent: Messages) {
        for file in &self.files[1..] {
            records(out, &[Fact::SubAgents]);
            let text = |line: Json<'_>| Some(wire::text(line.get("message").get("content")).into());
            let first: String = first_lines(file, 1, text).ok().flatten().unwrap_or_default();
            let asked = parent.briefs.iter().position(|(_, brief)| first.contains(brief.trim()));
            let tool_call = asked.map(|index| parent.briefs.remove(index).0);
            out.sub_agent(&stem(file), tool_call.as_deref(), |out| _ = describe_file(out, file));
        }
    }
}

fn describe_file(out: &mut Builder, file: &Path) -> Messages {
    let mut messages = Messages::default();
    if is_plain(file) {
        describe_plain(out, file);
        return messages;
    }
    // Old versions write neither tool calls nor the ends of turns.
    let mut has_ends = false;
    out.each_line(file, |out, line| {
        let Some(line) = out.parse::<Json<'_>>(line) else { return };
        match (line.get("role").word(), line.get("type").word()) {
            ("", "turn_ended") => {
                has_ends = true;
                match line.get("status").word() {
                    "success" => out.end(Outcome::Completed),
                    "aborted" | "cancelled" => interrupt(out),
                    "error" => out.end(Outcome::Failed),
                    other => out.end(other.into()),
                }
            }
            ("", other) => out.unknown(other),
            (role, _) => messages.describe(out, role, line.get("message").get("content")),
        }
    });
    if has_ends || messages.has_tools {
        records(out, &[Fact::ToolAttempts]);
    }
    messages
}

/// The oldest form, in which a line that starts with `user:` or `assistant:` starts a message.
fn describe_plain(out: &mut Builder, file: &Path) {
    let text = match read_file(file) {
        Ok(bytes) => String::from_utf8_lossy(&bytes).into_owned(),
        Err(problem) => return out.session().problems.push(problem),
    };
    let text = text.trim_start_matches('\u{feff}');
    // Where the first has its line to itself, a longer line is part of a message.
    let stand_alone = text.trim_start().lines().next().is_some_and(|it| it.trim_end() == "user:");
    let mut messages: Vec<(u64, &str, Vec<&str>)> = Vec::new();
    for (line, number) in text.lines().zip(1..) {
        match line.split_once(':') {
            Some((role @ ("user" | "assistant"), rest))
                if !stand_alone || rest.trim().is_empty() =>
            {
                messages.push((number, role, vec![rest]));
            }
            _ => messages.last_mut().into_iter().for_each(|(.., lines)| lines.push(line)),
        }
    }
    let path = file.into();
    if messages.is_empty() {
        out.set_origin(Origin::file(&path));
        out.problem(ProblemKind::Malformed, "no line of it starts a message");
    }
    for (number, role, lines) in messages {
        out.record(Origin::line(&path, number), &[]);
        if role == "user" {
            messages::prompt(out, lines.join("\n").trim());
        } else {
            out.call();
            out.reply(lines.join("\n").trim());
            out.end(Outcome::Completed);
        }
    }
}
