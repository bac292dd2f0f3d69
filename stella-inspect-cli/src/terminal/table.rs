//! Rows under headings: one row to a line in text, fitted to the width, or as CSV.

use unicode_width::{UnicodeWidthChar, UnicodeWidthStr};

use super::cell::Cell;
use super::screen::Screen;
use super::{escape, style};

const GAP: usize = 2;
/// No column is cut below this, even if the table then overflows.
const NARROWEST: usize = 12;

/// A column of a [`Table`].
#[derive(Clone, Copy, Debug)]
pub struct Column {
    /// The heading in text; empty for a column that only CSV has.
    title: &'static str,
    /// The heading in CSV, which is the row's JSON key; empty for a column that only text has.
    key: &'static str,
    right: bool,
    /// The width that its cells may be cut to before other columns are dropped, if they may be cut.
    least: Option<usize>,
    /// Whether its cells are cut at their start, since their end says most.
    keeps_end: bool,
    /// When the table is too wide, the column with the highest number goes first; 0 stays.
    spare: u8,
}

impl Column {
    pub const fn left(title: &'static str, key: &'static str) -> Self {
        Self { title, key, right: false, least: None, keeps_end: false, spare: 0 }
    }

    pub const fn right(title: &'static str, key: &'static str) -> Self {
        Self { right: true, ..Self::left(title, key) }
    }

    /// A column of prose, which is cut to fit.
    pub const fn prose(title: &'static str, key: &'static str) -> Self {
        Self { least: Some(24), ..Self::left(title, key) }
    }

    /// A column of paths, which lose their start to fit.
    pub const fn path(title: &'static str, key: &'static str) -> Self {
        Self { keeps_end: true, ..Self::prose(title, key) }
    }

    /// The same column of prose, keeping this width for as long as others can be dropped.
    pub const fn at_least(self, width: usize) -> Self {
        Self { least: Some(width), ..self }
    }

    /// A column that only CSV has.
    pub const fn csv(key: &'static str) -> Self {
        Self::left("", key)
    }

    /// Lets a narrow terminal drop it; the higher the `rank`, the sooner.
    pub const fn spare(self, rank: u8) -> Self {
        Self { spare: rank, ..self }
    }
}

/// Rows under headings. In text, a column whose cells are all empty is left out.
#[derive(Debug)]
pub struct Table {
    columns: Vec<Column>,
    rows: Vec<Row>,
}

#[derive(Debug)]
enum Row {
    Data(Vec<Cell>),
    /// Cells that only text has, such as totals.
    Summary(Vec<Cell>),
    /// Cells that only text has, which run across the columns.
    Heading(Vec<Cell>),
}

impl Table {
    pub fn new(columns: impl Into<Vec<Column>>) -> Self {
        Self { columns: columns.into(), rows: Vec::new() }
    }

    pub fn column_count(&self) -> usize {
        self.columns.len()
    }

    /// Adds a row, with a cell for each column.
    pub fn row(&mut self, cells: impl Into<Vec<Cell>>) {
        self.rows.push(Row::Data(cells.into()));
    }

    /// Adds a row that is bold in text and absent from CSV.
    pub fn summary(&mut self, cells: impl IntoIterator<Item = Cell>) {
        let bold = cells.into_iter().map(|cell| cell.styled(style::STRONG));
        self.rows.push(Row::Summary(bold.collect()));
    }

    /// Adds a line that heads the rows after it, and is absent from CSV.
    pub fn heading(&mut self, cells: impl Into<Vec<Cell>>) {
        self.rows.push(Row::Heading(cells.into()));
    }

    pub fn csv(&self) -> String {
        let mut csv = String::new();
        let mut line = |fields: &mut dyn Iterator<Item = String>| {
            let kept = fields.zip(&self.columns).filter(|(_, column)| !column.key.is_empty());
            csv += &kept.map(|(field, _)| field).collect::<Vec<_>>().join(",");
            csv.push('\n');
        };
        line(&mut self.columns.iter().map(|column| column.key.to_owned()));
        for row in &self.rows {
            if let Row::Data(cells) = row {
                line(&mut cells.iter().map(Cell::csv));
            }
        }
        csv
    }

    /// Writes it as text; nothing if it has no rows. Gives the titles of the columns that had room.
    pub fn write(&self, screen: &mut Screen<'_>) -> Vec<&'static str> {
        if self.rows.is_empty() {
            return Vec::new();
        }
        let texts: Vec<_> = self.rows.iter().map(|row| self.texts(screen, row)).collect();
        let widths = self.fit(screen, &texts);
        let titles = self.columns.iter().map(|c| Cell::text(c.title).styled(style::FAINT));
        let title_texts = self.columns.iter().map(|column| column.title.to_owned()).collect();
        self.write_cells(screen, &titles.collect::<Vec<_>>(), title_texts, &widths);
        for (row, texts) in self.rows.iter().zip(texts) {
            match row {
                Row::Data(cells) | Row::Summary(cells) => {
                    self.write_cells(screen, cells, texts, &widths);
                }
                Row::Heading(cells) => {
                    screen.newline();
                    screen.cells(cells);
                }
            }
        }
        let shown = self.columns.iter().zip(widths).filter(|(_, width)| *width > 0);
        shown.map(|(column, _)| column.title).collect()
    }

    /// How `row` reads in each column.
    fn texts(&self, screen: &Screen<'_>, row: &Row) -> Vec<String> {
        let (Row::Data(cells) | Row::Summary(cells)) = row else { return Vec::new() };
        let text = |(cell, column): (&Cell, &Column)| match column.title {
            "" => String::new(),
            _ => cell.shown(screen),
        };
        cells.iter().zip(&self.columns).map(text).collect()
    }

    fn write_cells(
        &self,
        screen: &mut Screen<'_>,
        cells: &[Cell],
        texts: Vec<String>,
        widths: &[usize],
    ) {
        // Padding is owed until something follows it, so that no line ends in spaces.
        let mut owed = 0;
        let shown = self.columns.iter().zip(widths).zip(cells.iter().zip(texts));
        for ((column, &width), (cell, text)) in shown.filter(|((_, width), _)| **width > 0) {
            let text = if column.keeps_end { clip_start(text, width) } else { clip(text, width) };
            let slack = width.saturating_sub(width_of(&text));
            let (before, after) = if column.right { (slack, 0) } else { (0, slack) };
            owed += before;
            if !text.is_empty() {
                screen.pad(std::mem::take(&mut owed));
                cell.put(screen, &text);
            }
            owed += after + GAP;
        }
        screen.newline();
    }

    /// The width of each column; 0 for one that is left out.
    fn fit(&self, screen: &Screen<'_>, texts: &[Vec<String>]) -> Vec<usize> {
        let mut widths = vec![0; self.columns.len()];
        for row in texts {
            for ((width, text), column) in widths.iter_mut().zip(row).zip(&self.columns) {
                if let needed @ 1.. = width_of(text) {
                    *width = needed.max(*width).max(width_of(column.title));
                }
            }
        }
        let Some(room) = screen.width() else { return widths };
        let total = |widths: &[usize], cap: Option<usize>| {
            let capped = widths.iter().zip(&self.columns).filter(|(width, _)| **width > 0);
            let each = capped.map(|(&w, column)| {
                GAP + column.least.map_or(w, |least| w.min(cap.unwrap_or(least)))
            });
            each.sum::<usize>().saturating_sub(GAP)
        };
        while total(&widths, None) > room {
            let spare = (0..widths.len()).filter(|&i| widths[i] > 0 && self.columns[i].spare > 0);
            let Some(dropped) = spare.max_by_key(|&i| self.columns[i].spare) else { break };
            widths[dropped] = 0;
        }
        let mut caps = (NARROWEST..=room.min(total(&widths, Some(usize::MAX)))).rev();
        let cap = caps.find(|&cap| total(&widths, Some(cap)) <= room).unwrap_or(NARROWEST);
        for (width, _) in widths.iter_mut().zip(&self.columns).filter(|(_, c)| c.least.is_some()) {
            *width = cap.min(*width);
        }
        widths
    }
}

fn width_of(text: &str) -> usize {
    if escape::is_plain(text) { text.len() } else { text.width() }
}

/// `text` within `width` columns of a terminal, with a closing `…` if it is cut.
pub fn clip(mut text: String, width: usize) -> String {
    if width_of(&text) > width {
        let mut used = 0;
        let end = text.char_indices().find(|(_, c)| {
            used += c.width().unwrap_or(0);
            used >= width
        });
        text.truncate(end.map_or(text.len(), |(at, _)| at));
        // Some sequences, such as emoji, are wider than their characters.
        while text.width() >= width && text.pop().is_some() {}
        text.push('…');
    }
    text
}

/// As [`clip`], with an opening `…`.
pub fn clip_start(text: String, width: usize) -> String {
    if width_of(&text) <= width {
        return text;
    }
    let endings = text.char_indices().rev().map(|(at, _)| &text[at..]);
    format!("…{}", endings.take_while(|ending| ending.width() < width).last().unwrap_or_default())
}
