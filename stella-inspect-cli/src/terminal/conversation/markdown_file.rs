//! A conversation as a Markdown file with no HTML, link or image in it.

use super::text::fitted;
use super::{Document, Part, Step};
use crate::terminal::markdown::{Block, Span};
use crate::terminal::{escape, prose};

impl Document {
    pub fn markdown(&self) -> String {
        let mut head: Vec<_> = self.facts.iter().map(|line| escaped(line)).collect();
        head.extend(self.resume.iter().map(|command| format!("Resume: {}", code(command))));
        let title = escaped(&escape::one_line(&self.title));
        format!("# {title}\n\n{}\n\n{}\n", head.join(BREAK), parts(&self.parts))
    }
}

/// A line break within a paragraph.
const BREAK: &str = "  \n";

fn parts(parts: &[Part]) -> String {
    let is_step = |part: &Part| matches!(part, Part::Step(_));
    let runs = parts.chunk_by(|a, b| is_step(a) && is_step(b));
    let each = runs.map(|run| run.iter().map(part).collect::<Vec<_>>().join("\n"));
    each.collect::<Vec<_>>().join("\n\n")
}

fn part(part: &Part) -> String {
    match part {
        Part::Turn { address, facts } => format!("## {}\n\n{}", escaped(address), escaped(facts)),
        Part::Call { address, facts } => format!("{} {}", code(address), escaped(facts)),
        Part::Prompt(text) => {
            let paragraphs: Vec<_> = text.split("\n\n").map(escaped).collect();
            indented("> ", "> ", &paragraphs.join("\n\n"))
        }
        Part::Prose(prose) => blocks(prose),
        Part::Step(it) => step(it),
        Part::Excerpt(excerpt) => {
            let lines: Vec<_> = excerpt.lines.iter().map(|(_, line)| line.as_str()).collect();
            fenced(if excerpt.is_diff { "diff" } else { "" }, &lines.join("\n"))
        }
    }
}

/// An item of a list, whose bullet differs from that of prose so that the two stay apart.
fn step(step: &Step) -> String {
    let mut text = format!("**{}**", escaped(&escape::one_line(&step.name)));
    if !step.subject.is_empty() {
        text += &format!(" {}", code(&fitted(&step.subject, prose::PIPE_WIDTH)));
    }
    if !step.status.is_empty() {
        text += &format!(" · {}", escaped_in_line(&escape::one_line(&step.status)));
    }
    if step.is_open && !step.body.is_empty() {
        text += &format!("\n\n{}", parts(&step.body));
    }
    indented("* ", "  ", &text)
}

fn blocks(blocks: &[Block]) -> String {
    blocks.iter().map(block).collect::<Vec<_>>().join("\n\n")
}

fn block(block: &Block) -> String {
    match block {
        Block::Paragraph { spans } => inline(spans),
        Block::Heading { level, spans } => {
            format!("{} {}", "#".repeat((level + 2).min(6)), inline(spans).replace(BREAK, " "))
        }
        Block::Code { language, text } => fenced(language, text),
        Block::Quote { blocks: inner } => indented("> ", "> ", &blocks(inner)),
        Block::List { start, items } => {
            let item = |(item, offset): (&Vec<Block>, u64)| {
                let mark = start.map_or("- ".to_owned(), |start| format!("{}. ", start + offset));
                let mut text = blocks(item);
                if text.starts_with(r"\[x\] ") || text.starts_with(r"\[ \] ") {
                    text = text.replacen('\\', "", 2);
                }
                indented(&mark, &" ".repeat(mark.len()), &text)
            };
            items.iter().zip(0..).map(item).collect::<Vec<_>>().join("\n")
        }
        Block::Table { rows } => {
            let cell = |cell: &Vec<Span>| {
                format!(" {} |", inline(cell).replace(BREAK, " ").replace('|', r"\|"))
            };
            let line =
                |row: &Vec<Vec<Span>>| format!("|{}", row.iter().map(cell).collect::<String>());
            let mut lines: Vec<_> = rows.iter().map(line).collect();
            if let Some(head) = rows.first() {
                lines.insert(1, format!("|{}", "---|".repeat(head.len())));
            }
            lines.join("\n")
        }
        Block::Rule => "---".to_owned(),
    }
}

fn inline(spans: &[Span]) -> String {
    let span = |(index, Span { text, marks }): (usize, &Span)| {
        // A mark has to touch its word.
        let (words, start) = (
            text.trim_matches([' ', '\n']),
            text.len() - text.trim_start_matches([' ', '\n']).len(),
        );
        let mut inner = if marks.code && !words.is_empty() {
            code(words)
        } else if index > 0 && start == 0 && !spans[index - 1].text.ends_with([' ', '\n']) {
            escaped_in_line(words)
        } else {
            escaped(words)
        };
        for (is_set, mark) in [(marks.emphasis, "*"), (marks.strong, "**"), (marks.struck, "~~")] {
            if is_set && !words.is_empty() {
                inner = format!("{mark}{inner}{mark}");
            }
        }
        let space = |gap: &str| {
            if gap.contains('\n') {
                BREAK
            } else if gap.is_empty() {
                ""
            } else {
                " "
            }
        };
        [space(&text[..start]), &inner, space(&text[start + words.len()..])].concat()
    };
    // Two code spans that touched would run together, and let their text out.
    let join = |all: String, next: String| {
        if all.ends_with('`') && next.starts_with('`') { all + " " + &next } else { all + &next }
    };
    spans.iter().enumerate().map(span).fold(String::new(), join)
}

/// `text` with nothing in it that Markdown acts on, and with its line breaks and indentation.
fn escaped(text: &str) -> String {
    let line = |line: &str| {
        let line = escape::visible(line).replace('\t', "    ");
        let words = line.trim_start_matches(' ');
        let mut out = "\u{A0}".repeat(line.len() - words.len());
        let digits = words.len() - words.trim_start_matches(|c: char| c.is_ascii_digit()).len();
        for (at, c) in words.char_indices() {
            let opens_block =
                at == 0 && "#>+-=|:".contains(c) || at == digits && digits > 0 && ".)".contains(c);
            let is_in_word = words[..at].ends_with(char::is_alphanumeric)
                && words[at + c.len_utf8()..].starts_with(char::is_alphanumeric);
            match c {
                '<' => out.push_str("&lt;"),
                '&' if words[at + 1..].starts_with(|c: char| c == '#' || c.is_alphabetic()) => {
                    out.push_str("&amp;")
                }
                '_' if is_in_word => out.push(c),
                '\\' | '`' | '*' | '_' | '[' | ']' | '~' => out.extend(['\\', c]),
                _ if opens_block => out.extend(['\\', c]),
                _ => out.push(c),
            }
        }
        out
    };
    text.split('\n').map(line).collect::<Vec<_>>().join(BREAK)
}

/// As [`escaped`], for text that follows other text on its line and so cannot open a block.
fn escaped_in_line(text: &str) -> String {
    let rest = text.trim_start_matches([':', '+', '-']);
    text[..text.len() - rest.len()].to_owned()
        + &escaped(rest).replacen('\u{A0}', " ", usize::from(rest.starts_with(' ')))
}

/// More backticks than any run of them in `text`, and at least `least`.
fn backticks(text: &str, least: usize) -> String {
    "`".repeat(text.split(|c| c != '`').map(|run| run.len() + 1).fold(least, usize::max))
}

fn code(text: &str) -> String {
    let (text, fence) = (escape::one_line(text), backticks(text, 1));
    let space = if fence.len() > 1 { " " } else { "" };
    format!("{fence}{space}{text}{space}{fence}")
}

fn fenced(language: &str, text: &str) -> String {
    let fence = backticks(text, 3);
    format!("{fence}{language}\n{}\n{fence}", escape::visible_lines(text))
}

fn indented(first: &str, rest: &str, text: &str) -> String {
    let line = |(index, line): (usize, &str)| {
        let margin = if index == 0 { first } else { rest };
        format!("{}{line}", if line.is_empty() { margin.trim_end() } else { margin })
    };
    text.split('\n').enumerate().map(line).collect::<Vec<_>>().join("\n")
}
