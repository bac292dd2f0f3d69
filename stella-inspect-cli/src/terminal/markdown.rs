//! Markdown as an inert tree, which the terminal and the exported files are written from.
//!
//! The tree holds only text and its shape. HTML in the source is text, and a link or an image is its
//! label followed by its address, so nothing made from the tree can run or load anything.

use pulldown_cmark::{CodeBlockKind, Event, LinkType, Options, Parser, Tag, TagEnd};
use serde::Serialize;

/// A source that nests deeper is shown as it is.
const DEEPEST: usize = 32;

#[derive(Clone, Debug, PartialEq, Eq, Serialize)]
#[serde(tag = "type", rename_all = "snake_case")]
pub enum Block {
    Paragraph {
        spans: Vec<Span>,
    },
    /// Its level is from 1 to 6.
    Heading {
        level: usize,
        spans: Vec<Span>,
    },
    Code {
        language: String,
        text: String,
    },
    Quote {
        blocks: Vec<Block>,
    },
    /// It is numbered if it has a start. A task begins with `[ ]` or `[x]`.
    List {
        start: Option<u64>,
        items: Vec<Vec<Block>>,
    },
    /// The first row is the head.
    Table {
        rows: Vec<Vec<Vec<Span>>>,
    },
    Rule,
}

/// Text in one style. A line break in it is one in the output.
#[derive(Clone, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Span {
    pub text: String,
    #[serde(flatten)]
    pub marks: Marks,
}

#[derive(Clone, Copy, Debug, Default, PartialEq, Eq, Serialize)]
pub struct Marks {
    pub strong: bool,
    pub emphasis: bool,
    pub struck: bool,
    pub code: bool,
}

pub fn parse(source: &str) -> Vec<Block> {
    let options =
        Options::ENABLE_TABLES | Options::ENABLE_STRIKETHROUGH | Options::ENABLE_TASKLISTS;
    let events: Vec<_> = Parser::new_ext(source, options).collect();
    let mut depth = 0;
    for event in &events {
        match event {
            Event::Start(_) if depth == DEEPEST => {
                return vec![Block::Code { language: String::new(), text: source.to_owned() }];
            }
            Event::Start(_) => depth += 1,
            Event::End(_) => depth -= 1,
            _ => {}
        }
    }
    blocks(&mut events.into_iter().peekable())
}

/// The words of `blocks`, without their shape.
pub fn plain(blocks: &[Block]) -> String {
    let words = |spans: &Vec<Span>| spans.iter().map(|span| &*span.text).collect::<String>();
    let each = blocks.iter().flat_map(|block| match block {
        Block::Paragraph { spans } | Block::Heading { spans, .. } => vec![words(spans)],
        Block::Code { text, .. } => vec![text.clone()],
        Block::Quote { blocks } => vec![plain(blocks)],
        Block::List { items, .. } => items.iter().map(|item| plain(item)).collect(),
        Block::Table { rows } => rows.iter().flatten().map(words).collect(),
        Block::Rule => Vec::new(),
    });
    each.collect::<Vec<_>>().join("\n")
}

type Events<'a> = std::iter::Peekable<std::vec::IntoIter<Event<'a>>>;

/// The blocks up to the end of what holds them, which it takes too.
fn blocks(events: &mut Events<'_>) -> Vec<Block> {
    let mut found = Vec::new();
    loop {
        // The item of a tight list has text with no paragraph around it.
        let bare = spans(events);
        if !bare.is_empty() {
            found.push(Block::Paragraph { spans: bare });
        }
        found.push(match events.next() {
            None | Some(Event::End(_)) => return found,
            Some(Event::Start(Tag::Heading { level, .. })) => {
                Block::Heading { level: level as usize, spans: closed_spans(events) }
            }
            Some(Event::Start(Tag::CodeBlock(kind))) => {
                let language = match &kind {
                    CodeBlockKind::Fenced(info) => {
                        info.split(|c: char| !c.is_ascii_alphanumeric()).next()
                    }
                    CodeBlockKind::Indented => None,
                };
                let text = closed_spans(events).into_iter().map(|span| span.text).collect();
                Block::Code { language: language.unwrap_or_default().to_owned(), text }
            }
            Some(Event::Start(Tag::BlockQuote(_))) => Block::Quote { blocks: blocks(events) },
            Some(Event::Start(Tag::List(start))) => {
                Block::List { start, items: children(events, blocks) }
            }
            Some(Event::Start(Tag::Table(_))) => {
                Block::Table { rows: children(events, |row| children(row, closed_spans)) }
            }
            Some(Event::Start(_)) => Block::Paragraph { spans: closed_spans(events) },
            Some(_) => Block::Rule,
        });
    }
}

/// Reads each child up to the end of what holds them, which it takes too.
fn children<'a, T>(events: &mut Events<'a>, read: fn(&mut Events<'a>) -> T) -> Vec<T> {
    let mut found = Vec::new();
    while let Some(Event::Start(_)) = events.next() {
        found.push(read(events));
    }
    found
}

/// The text of a block that holds no other, without its last line end.
fn closed_spans(events: &mut Events<'_>) -> Vec<Span> {
    let mut found = spans(events);
    events.next();
    if let Some(last) = found.last_mut() {
        last.text.truncate(last.text.trim_end_matches('\n').len());
    }
    found
}

/// The text up to the next start or end of a block.
fn spans(events: &mut Events<'_>) -> Vec<Span> {
    let mut found = Vec::new();
    add_spans(events, Marks::default(), &mut found);
    found
}

fn add_spans(events: &mut Events<'_>, marks: Marks, found: &mut Vec<Span>) {
    let add = |found: &mut Vec<Span>, text: &str, marks| match found.last_mut() {
        Some(last) if last.marks == marks => last.text.push_str(text),
        _ => found.push(Span { text: text.to_owned(), marks }),
    };
    let is_inline = |event: &Event<'_>| match event {
        Event::Start(tag) => matches!(
            tag.to_end(),
            TagEnd::Strong
                | TagEnd::Emphasis
                | TagEnd::Strikethrough
                | TagEnd::Link
                | TagEnd::Image
        ),
        Event::End(_) | Event::Rule => false,
        _ => true,
    };
    while let Some(event) = events.next_if(is_inline) {
        match event {
            Event::Start(tag) => {
                let inner = Marks {
                    strong: marks.strong || tag == Tag::Strong,
                    emphasis: marks.emphasis || tag == Tag::Emphasis,
                    struck: marks.struck || tag == Tag::Strikethrough,
                    code: false,
                };
                let mut label = Vec::new();
                add_spans(events, inner, &mut label);
                events.next();
                if let Tag::Link { link_type, dest_url, .. }
                | Tag::Image { link_type, dest_url, .. } = tag
                    && !matches!(link_type, LinkType::Autolink | LinkType::Email)
                {
                    // A label that only repeats a part of its address gives way to it.
                    match &mut label[..] {
                        [only] if dest_url.contains(&only.text) => only.text = dest_url.to_string(),
                        _ => add(&mut label, &format!(" ({dest_url})"), marks),
                    }
                }
                label.iter().for_each(|span| add(found, &span.text, span.marks));
            }
            Event::Code(text) => add(found, &text, Marks { code: true, ..marks }),
            Event::Text(text) | Event::Html(text) | Event::InlineHtml(text) => {
                add(found, &text, marks)
            }
            Event::TaskListMarker(done) => add(found, if done { "[x] " } else { "[ ] " }, marks),
            _ => add(found, "\n", marks),
        }
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn markup_links_and_images_are_text() {
        let source =
            "<b onclick=x>a</b> [x](javascript:c) ![d](http://e/f.png)\n\n<script>\ng\n</script>";
        let texts =
            ["<b onclick=x>a</b> x (javascript:c) d (http://e/f.png)", "<script>\ng\n</script>"];
        assert_eq!(
            parse(source),
            texts.map(|text| Block::Paragraph {
                spans: vec![Span { text: text.to_owned(), ..Span::default() }]
            })
        );
    }

    #[test]
    fn nesting_without_end_is_shown_as_it_is() {
        let text = format!("{}deep", "> ".repeat(10_000));
        assert_eq!(parse(&text), [Block::Code { language: String::new(), text }]);
    }
}
