//! Prose and Markdown on a terminal, wrapped at its width.

use std::ops::Range;

use anstyle::Style;
use textwrap::core::Word;
use textwrap::{Options, WordSeparator, WordSplitter};
use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::markdown::{Block, Marks, Span};
use super::table::clip;
use super::{Screen, escape, style};

/// Text keeps this many columns, however deep its margin.
const LEAST_ROOM: usize = 20;
/// The width of what has to be cut somewhere, in a pipe.
pub const PIPE_WIDTH: usize = 160;

/// What stands before the first line of something, and before the others.
#[derive(Clone, Debug)]
struct Margin {
    first: String,
    rest: String,
}

impl Margin {
    fn new(margin: &str) -> Self {
        Self { first: margin.to_owned(), rest: margin.to_owned() }
    }

    fn next(&mut self) -> String {
        std::mem::replace(&mut self.first, self.rest.clone())
    }

    /// The margin of something within, which takes the next line.
    fn inner(&mut self, first: &str, rest: &str) -> Self {
        Self { first: self.next() + first, rest: self.rest.clone() + rest }
    }

    fn room(&self, screen: &Screen<'_>) -> usize {
        let left = |width: usize| width.saturating_sub(self.rest.width()).max(LEAST_ROOM);
        screen.width().map_or(usize::MAX, left)
    }
}

/// Writes `text` as it is, with each line wrapped under its own indentation.
pub fn write_text(screen: &mut Screen<'_>, margin: &str, style: Style, text: &str) {
    write_lines(screen, &mut Margin::new(margin), style, text);
}

/// Writes the first `most` lines that `text` takes when it is run together; with `--full`, all.
pub fn write_start(screen: &mut Screen<'_>, mark: &str, text: &str, most: usize) {
    let mut margin = Margin { first: mark.to_owned(), rest: " ".repeat(mark.width()) };
    if screen.shows_all() {
        return write_lines(screen, &mut margin, style::PLAIN, text);
    }
    let (text, room) = (escape::one_line(text), margin.room(screen).min(PIPE_WIDTH));
    for (number, line) in (1..=most).zip(wrap(&text, room)) {
        let end = if number == most { text.len() } else { line.end };
        screen.put(style::FAINT, margin.next());
        screen.line(style::PLAIN, clip(text[line.start..end].to_owned(), room));
    }
}

pub fn write_blocks(screen: &mut Screen<'_>, margin: &str, blocks: &[Block]) {
    write_all(screen, &mut Margin::new(margin), blocks, true);
}

fn write_all(screen: &mut Screen<'_>, margin: &mut Margin, blocks: &[Block], is_spaced: bool) {
    for (index, block) in blocks.iter().enumerate() {
        if index > 0 && is_spaced {
            screen.line(style::FAINT, margin.rest.trim_end());
        }
        match block {
            Block::Paragraph { spans } => write_spans(screen, margin, style::PLAIN, spans),
            Block::Heading { level, spans } => {
                write_spans(screen, margin, style::STRONG, spans);
                let width = Styled::of(screen, style::PLAIN, spans).text.width();
                write_rule(screen, margin, if *level <= 2 { "═" } else { "─" }, width);
            }
            Block::Code { text, .. } => {
                write_lines(screen, &mut margin.inner("    ", "    "), style::ACCENT, text);
            }
            Block::Quote { blocks } => {
                write_all(screen, &mut margin.inner("▎ ", "▎ "), blocks, true)
            }
            Block::List { start, items } => {
                for (item, offset) in items.iter().zip(0..) {
                    let mark =
                        start.map_or("• ".to_owned(), |start| format!("{}. ", start + offset));
                    write_all(
                        screen,
                        &mut margin.inner(&mark, &" ".repeat(mark.width())),
                        item,
                        false,
                    );
                }
            }
            Block::Table { rows } => write_table(screen, margin, rows),
            Block::Rule => write_rule(screen, margin, "─", LEAST_ROOM),
        }
    }
}

fn write_rule(screen: &mut Screen<'_>, margin: &mut Margin, stroke: &str, width: usize) {
    let rule = stroke.repeat(width.min(margin.room(screen)));
    screen.line(style::FAINT, margin.next() + &rule);
}

fn write_lines(screen: &mut Screen<'_>, margin: &mut Margin, style: Style, text: &str) {
    for line in text.trim_end_matches('\n').split('\n') {
        let line = line.trim_end_matches(' ').replace('\t', "    ");
        // A wrapped line of a diff stays under its own text too.
        let indent = line.len() - line.trim_start_matches([' ', '+', '-']).len();
        let indent =
            if indent < line.len() && indent < margin.room(screen) / 2 { indent } else { 0 };
        let room = margin.room(screen) - indent;
        let shown = escape::visible(&line);
        let (lead, words) = shown.split_at(indent);
        for (index, part) in wrap(words, room).into_iter().enumerate() {
            let before = margin.next();
            screen.put(style::FAINT, if line.is_empty() { before.trim_end() } else { &before });
            let lead = if index == 0 { lead.to_owned() } else { " ".repeat(indent) };
            screen.line(style, lead + &words[part]);
        }
    }
}

fn write_spans(screen: &mut Screen<'_>, margin: &mut Margin, base: Style, spans: &[Span]) {
    let styled = Styled::of(screen, base, spans);
    for line in wrap(&styled.text, margin.room(screen)) {
        screen.put(style::FAINT, margin.next());
        styled.put(screen, line);
        screen.newline();
    }
}

/// Writes columns side by side, and wraps the cells of the widest to make them fit.
fn write_table(screen: &mut Screen<'_>, margin: &mut Margin, rows: &[Vec<Vec<Span>>]) {
    const GAP: usize = 2;

    let style_of = |row| if row == 0 { style::STRONG } else { style::PLAIN };
    let styled = |(row, cells): (usize, &Vec<Vec<Span>>)| {
        Vec::from_iter(cells.iter().map(|cell| Styled::of(screen, style_of(row), cell)))
    };
    let rows: Vec<_> = rows.iter().enumerate().map(styled).collect();
    let mut widths = vec![1; rows.iter().map(Vec::len).max().unwrap_or(0)];
    for (column, cell) in rows.iter().flat_map(|row| row.iter().enumerate()) {
        widths[column] = widths[column].max(cell.text.width().min(PIPE_WIDTH));
    }
    let gaps = GAP * widths.len().saturating_sub(1);
    let fits = |most: &usize| {
        widths.iter().map(|it| it.min(most)).sum::<usize>() + gaps <= margin.room(screen)
    };
    let most = (2..=PIPE_WIDTH).rev().find(fits).unwrap_or(2);
    widths.iter_mut().for_each(|width| *width = most.min(*width));
    for (index, row) in rows.iter().enumerate() {
        let cells =
            row.iter().zip(&widths).map(|(cell, &width)| (cell, width, wrap(&cell.text, width)));
        let cells: Vec<_> = cells.collect();
        for line in 0..cells.iter().map(|(_, _, lines)| lines.len()).max().unwrap_or(0) {
            screen.put(style::FAINT, margin.next());
            let mut owed = 0;
            for (cell, width, lines) in &cells {
                let part = lines.get(line).cloned().unwrap_or_default();
                if !part.is_empty() {
                    screen.pad(std::mem::take(&mut owed));
                }
                owed += width.saturating_sub(cell.text[part.clone()].width()) + GAP;
                cell.put(screen, part);
            }
            screen.newline();
        }
        if index == 0 {
            write_rule(screen, margin, "─", widths.iter().sum::<usize>() + gaps);
        }
    }
}

/// Text that is safe for a terminal, and the style of each stretch of it.
struct Styled {
    text: String,
    stretches: Vec<(Range<usize>, Style)>,
}

impl Styled {
    fn of(screen: &Screen<'_>, base: Style, spans: &[Span]) -> Self {
        let mut styled = Self { text: String::new(), stretches: Vec::new() };
        for Span { text, marks: Marks { strong, emphasis, struck, code } } in spans {
            let mut style = if *code { style::ACCENT } else { base };
            style = if *strong { style.bold() } else { style };
            style = if *emphasis { style.italic() } else { style };
            style = if *struck { style.strikethrough() } else { style };
            // Without colour, these two would lose their meaning.
            let mark = match (screen.has_color(), code, struck) {
                (false, true, _) => "`",
                (false, _, true) => "~~",
                _ => "",
            };
            let start = styled.text.len();
            styled.text.extend([mark, &escape::visible_lines(text).replace('\t', "    "), mark]);
            styled.stretches.push((start..styled.text.len(), style));
        }
        styled
    }

    fn put(&self, screen: &mut Screen<'_>, part: Range<usize>) {
        let first = self.stretches.partition_point(|(stretch, _)| stretch.end <= part.start);
        for (stretch, style) in
            self.stretches[first..].iter().take_while(|it| it.0.start < part.end)
        {
            screen
                .put(*style, &self.text[stretch.start.max(part.start)..stretch.end.min(part.end)]);
        }
    }
}

/// Where in `text` each line is, once it is wrapped at `room` columns.
fn wrap(text: &str, room: usize) -> Vec<Range<usize>> {
    let options = Options::new(room)
        .word_separator(WordSeparator::Custom(words))
        .word_splitter(WordSplitter::NoHyphenation);
    let mut done = 0;
    let place = |line: std::borrow::Cow<'_, str>| {
        let start = done + text[done..].find(&*line).unwrap_or(0);
        done = start + line.len();
        start..done
    };
    textwrap::wrap(text, options).into_iter().map(place).collect()
}

/// A line can break after spaces, and before a wide letter, since such scripts have no spaces.
fn words(line: &str) -> Box<dyn Iterator<Item = Word<'_>> + '_> {
    let mut rest = line;
    Box::new(std::iter::from_fn(move || {
        let mut pairs = rest.chars().zip(rest.char_indices().skip(1));
        let is_break = |before: char, c: char| {
            before == ' ' && c != ' ' || c.is_alphabetic() && c.width() == Some(2)
        };
        let end =
            pairs.find(|&(before, (_, c))| is_break(before, c)).map_or(rest.len(), |it| it.1.0);
        let word;
        (word, rest) = rest.split_at(end);
        (!word.is_empty()).then(|| Word::from(word))
    }))
}
