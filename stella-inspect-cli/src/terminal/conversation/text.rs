//! A conversation on a terminal.

use unicode_width::UnicodeWidthStr;

use super::{Document, Part, Step};
use crate::terminal::table::{clip, clip_start};
use crate::terminal::{Cell, Screen, escape, prose, style};

impl Document {
    pub fn write(&self, screen: &mut Screen<'_>) {
        prose::write_text(screen, "", style::STRONG, &self.title);
        for line in &self.facts {
            prose::write_text(screen, "", style::FAINT, line);
        }
        if let Some(command) = &self.resume {
            screen.put(style::FAINT, "resume: ");
            screen.line(style::PLAIN, command);
        }
        write_parts(screen, &self.parts);
    }
}

/// Writes parts that follow something else.
pub fn write_parts(screen: &mut Screen<'_>, parts: &[Part]) {
    let mut wants_space = true;
    for part in parts {
        let is_step = matches!(part, Part::Step(_));
        if matches!(part, Part::Turn { .. } | Part::Call { .. }) || wants_space && !is_step {
            screen.blank_line();
        }
        write_part(screen, "", part);
        if matches!(part, Part::Prompt(_) | Part::Prose(_)) {
            screen.blank_line();
        }
        wants_space = !matches!(part, Part::Turn { .. } | Part::Call { .. });
    }
}

fn write_part(screen: &mut Screen<'_>, margin: &str, part: &Part) {
    let inner = format!("{margin}  ");
    match part {
        Part::Turn { address, facts } => screen.cells(&[
            Cell::text(format!("━━ {address}")).styled(style::ADDRESS.bold()),
            Cell::text(facts).styled(style::FAINT),
        ]),
        Part::Call { address, facts } => {
            let cells = [
                Cell::text(address).styled(style::ADDRESS),
                Cell::text(facts).styled(style::FAINT),
            ];
            screen.cells_after(margin, &cells);
        }
        Part::Prompt(text) => {
            prose::write_text(screen, &format!("{margin}> "), style::STRONG, text)
        }
        Part::Prose(blocks) => prose::write_blocks(screen, &inner, blocks),
        Part::Excerpt(excerpt) => {
            for (style, line) in &excerpt.lines {
                prose::write_text(screen, &format!("{margin}│ "), *style, line);
            }
        }
        Part::Step(step) => write_step(screen, &inner, step),
    }
}

fn write_step(screen: &mut Screen<'_>, margin: &str, step: &Step) {
    let width = screen.width().unwrap_or(prose::PIPE_WIDTH);
    let status = escape::one_line(&step.status);
    let mut room =
        width.saturating_sub(margin.width() + step.mark.width() + 1 + status.width() + 2);
    let name = clip(escape::one_line(&step.name), room.max(2));
    room = room.saturating_sub(name.width() + if status.is_empty() { 0 } else { 2 });
    screen.put(style::FAINT, margin);
    screen.put(step.style, format!("{} {name}", step.mark));
    if !step.subject.is_empty() && room > 3 {
        screen.pad(2);
        let style = if step.style == style::ACCENT { style::PLAIN } else { style::FAINT };
        screen.put(style, fitted(&step.subject, room));
    }
    if !status.is_empty() {
        screen.pad(2);
        screen.put(step.status_style, status);
    }
    screen.newline();
    for part in step.body.iter().filter(|_| step.is_open) {
        let bar = match part {
            _ if step.mark == "⇒" => "┃ ",
            Part::Excerpt(_) | Part::Prompt(_) => "  ",
            _ => "",
        };
        write_part(screen, &format!("{margin}{bar}"), part);
    }
}

/// `subject` on one line of `room` columns. A path loses its start, and anything else its end.
pub(super) fn fitted(subject: &str, room: usize) -> String {
    let line = escape::one_line(&subject[..subject.floor_char_boundary(16 * room.min(1000))]);
    if line.contains(' ') || line.contains("://") || !line.contains(['/', '\\']) {
        return clip(line, room);
    }
    clip_start(line, room)
}
