//! A conversation as one page that has no script and loads nothing.

use anstyle::Style;

use super::text::fitted;
use super::{Document, Part, Step};
use crate::terminal::markdown::{Block, Span};
use crate::terminal::{escape, prose, style};

/// The browser enforces that the page is inert, too.
const HEAD: &str = r#"<!doctype html>
<meta charset="utf-8">
<meta http-equiv="Content-Security-Policy" content="default-src 'none'; style-src 'unsafe-inline'">
<meta name="viewport" content="width=device-width, initial-scale=1">
"#;

impl Document {
    pub fn html(&self) -> String {
        let mut page = Page(format!("{HEAD}<style>\n{}</style>\n", include_str!("page.css")));
        page.leaf("title", &self.title);
        page.leaf("h1", &self.title);
        self.facts.iter().for_each(|line| page.leaf("p class=facts", line));
        if let Some(command) = &self.resume {
            page.within("p class=facts", |page| {
                page.text("resume: ");
                page.leaf("code", command);
            });
        }
        page.parts(&self.parts);
        page.0
    }
}

/// Tags are constants, and everything else goes through [`text`](Self::text).
struct Page(String);

impl Page {
    fn text(&mut self, text: &str) {
        for c in escape::visible_lines(text).chars() {
            match c {
                '<' => self.0.push_str("&lt;"),
                '>' => self.0.push_str("&gt;"),
                '&' => self.0.push_str("&amp;"),
                '"' => self.0.push_str("&quot;"),
                _ => self.0.push(c),
            }
        }
    }

    /// An element. `tag` is its name and its attributes.
    fn within(&mut self, tag: &'static str, content: impl FnOnce(&mut Self)) {
        self.0.extend(["<", tag, ">"]);
        content(self);
        self.0.extend(["</", tag.split(' ').next().unwrap_or(tag), ">"]);
    }

    fn leaf(&mut self, tag: &'static str, text: &str) {
        self.within(tag, |page| page.text(text));
    }

    fn styled(&mut self, style: Style, text: &str) {
        let tag = match style {
            style::FAINT => "span class=faint",
            style::ACCENT => "span class=accent",
            style::GOOD => "span class=good",
            style::WARNING => "span class=warning",
            style::BAD => "span class=bad",
            _ => "span",
        };
        self.leaf(tag, text);
    }

    fn parts(&mut self, parts: &[Part]) {
        for part in parts {
            match part {
                Part::Turn { address, facts } | Part::Call { address, facts } => {
                    let tag =
                        if matches!(part, Part::Turn { .. }) { "h2" } else { "p class=facts" };
                    self.within(tag, |page| {
                        page.text(address);
                        page.styled(style::FAINT, &format!(" {facts}"));
                    });
                }
                Part::Prompt(text) => self.leaf("div class=prompt", text),
                Part::Prose(blocks) => self.within("div class=prose", |page| page.blocks(blocks)),
                Part::Step(step) => self.step(step),
                Part::Excerpt(excerpt) => {
                    self.within(if excerpt.is_diff { "pre class=diff" } else { "pre" }, |page| {
                        for (style, line) in &excerpt.lines {
                            page.styled(*style, &format!("{line}\n"));
                        }
                    });
                }
            }
            self.0.push('\n');
        }
    }

    fn step(&mut self, step: &Step) {
        let line = |page: &mut Self| {
            page.styled(step.style, &format!("{} {} ", step.mark, step.name));
            page.leaf("span class=subject", &fitted(&step.subject, prose::PIPE_WIDTH));
            page.styled(step.status_style, &format!(" {}", step.status));
        };
        if step.body.is_empty() {
            return self.within("div class=step", line);
        }
        self.within(if step.is_open { "details open" } else { "details" }, |page| {
            page.within("summary class=step", line);
            page.within("div class=body", |page| page.parts(&step.body));
        });
    }

    fn blocks(&mut self, blocks: &[Block]) {
        for block in blocks {
            match block {
                Block::Paragraph { spans } => self.within("p", |page| page.spans(spans)),
                Block::Heading { level, spans } => {
                    self.within(if *level <= 2 { "h3" } else { "h4" }, |page| page.spans(spans));
                }
                Block::Code { text, .. } => self.within("pre", |page| page.leaf("code", text)),
                Block::Quote { blocks } => self.within("blockquote", |page| page.blocks(blocks)),
                Block::List { start, items } => {
                    self.0 +=
                        &start.map_or("<ul>".to_owned(), |start| format!("<ol start={start}>"));
                    items.iter().for_each(|item| self.within("li", |page| page.blocks(item)));
                    self.0 += if start.is_some() { "</ol>" } else { "</ul>" };
                }
                Block::Table { rows } => self.within("table", |page| {
                    for (index, row) in rows.iter().enumerate() {
                        page.row(if index == 0 { "th" } else { "td" }, row);
                    }
                }),
                Block::Rule => self.0.push_str("<hr>"),
            }
        }
    }

    fn row(&mut self, tag: &'static str, cells: &[Vec<Span>]) {
        self.within("tr", |page| {
            cells.iter().for_each(|cell| page.within(tag, |page| page.spans(cell)))
        });
    }

    fn spans(&mut self, spans: &[Span]) {
        for Span { text, marks } in spans {
            let all = [
                (marks.strong, "strong"),
                (marks.emphasis, "em"),
                (marks.struck, "del"),
                (marks.code, "code"),
            ];
            let tags = all.into_iter().filter(|(is_set, _)| *is_set).map(|(_, tag)| tag);
            self.0.extend(tags.clone().flat_map(|tag| ["<", tag, ">"]));
            self.text(text);
            self.0.extend(tags.rev().flat_map(|tag| ["</", tag, ">"]));
        }
    }
}
