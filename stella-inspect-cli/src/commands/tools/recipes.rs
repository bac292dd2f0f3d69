//! `tools --recipes`.

use serde::Serialize;
use stella_sessions::model::Depth;
use stella_tendencies::tools::{Recipe, Recipes};

use super::LISTED;
use crate::error::Result;
use crate::query::Request;
use crate::terminal::{Cell, Column, Screen, Table, format, prose, style};

#[derive(Debug, Serialize)]
pub struct RecipeList {
    pub recipes: Vec<Recipe>,
    pub recipes_omitted: usize,
    pub min_sessions: usize,
}

impl RecipeList {
    pub fn of(request: &Request<'_>, target: Option<&str>, min_sessions: usize) -> Result<Self> {
        let parts = request
            .each_once(target, Depth::Outline, |it| Recipes::of_turns(it.session, it.turns()))?;
        let mut all = Recipes::default();
        parts.into_iter().for_each(|part| all.merge(part));
        let mut recipes = all.found(min_sessions);
        Ok(Self { recipes_omitted: request.cut(&mut recipes, LISTED), recipes, min_sessions })
    }

    pub fn text(&self, screen: &mut Screen<'_>) {
        if self.recipes.is_empty() {
            let sessions = format::counted(self.min_sessions, "session");
            screen.line(style::PLAIN, format!("No sequence of commands succeeded in {sessions}."));
        }
        for recipe in &self.recipes {
            let sessions = format::counted(recipe.sessions, "session");
            screen.cells(&[
                Cell::address(&recipe.address),
                Cell::text(sessions).styled(style::STRONG),
            ]);
            prose::write_text(screen, "  ", style::PLAIN, &recipe.commands.join(" → "));
        }
        screen.omitted(self.recipes_omitted, "recipe");
    }

    pub fn table(&self) -> Table {
        let mut table = Table::new(["address", "sessions", "commands"].map(Column::csv));
        for Recipe { address, sessions, commands, .. } in &self.recipes {
            let commands = Cell::text(commands.join(" → "));
            table.row([Cell::address(address), Cell::count(*sessions as u64), commands]);
        }
        table
    }

    /// Each recipe as the text of a `SKILL.md`.
    pub fn skills(&self, screen: &Screen<'_>) -> String {
        let mut parts: Vec<_> = self.recipes.iter().map(|recipe| skill(screen, recipe)).collect();
        if self.recipes.is_empty() {
            parts.push("<!-- No sequence of commands succeeded in enough sessions. -->\n".into());
        } else if self.recipes_omitted > 0 {
            let more = format::counted(self.recipes_omitted, "more recipe");
            parts.push(format!("<!-- {more}; --limit 0 shows all -->\n"));
        }
        parts.join("\n")
    }
}

fn skill(screen: &Screen<'_>, recipe: &Recipe) -> String {
    // Only letters and digits of recorded text go outside a fence.
    let words = recipe.commands.iter().flat_map(|command| command.split(' ').take(2));
    let words = words.filter(|word| !word.starts_with('-'));
    let words = words.flat_map(|word| word.split(|c: char| !c.is_ascii_alphanumeric()));
    let mut name = Vec::from_iter(words.filter(|word| !word.is_empty())).join("-").to_lowercase();
    name.truncate(64);
    let name = name.trim_end_matches('-');
    let sessions = format::counted(recipe.sessions, "session");
    let source = [format!("# inspect {}", recipe.address)];
    let (commands, example) = (
        fenced(screen, &recipe.commands),
        fenced(screen, &[&source[..], &recipe.example].concat()),
    );
    format!(
        "---\nname: {name}\ndescription: Draft. These commands succeeded in this order in {sessions}. \
         Say here when to use them.\n---\n\n# {name}\n\nRun these in order, and stop if one fails. \
         Arguments that differed between sessions are left out.\n\n{commands}\nThe last time, they ran as:\n\n{example}"
    )
}

/// `lines` in a fence that nothing in them can close.
fn fenced(screen: &Screen<'_>, lines: &[String]) -> String {
    // A cell makes control characters visible, and would also join runs of white space.
    let mut text = String::new();
    for piece in lines.join("\n").split_inclusive([' ', '\t', '\n']) {
        let word = piece.trim_end_matches([' ', '\t', '\n']);
        text.extend([&Cell::text(word).shown(screen), &piece[word.len()..]]);
    }
    let longest = text.split(|c| c != '`').map(str::len).max().unwrap_or(0);
    let fence = "`".repeat(longest.max(2) + 1);
    format!("{fence}sh\n{text}\n{fence}\n")
}
