//! Cutting the texts of an event that a reader made whole.

use jiff::Timestamp;

use crate::model::{Checkpoint, Depth, Edit, EditAction, EventKind, FileText, Text};

/// Leaves of each text in `kind` what `depth` keeps.
pub(super) fn cut(kind: &mut EventKind, depth: Depth, at: Option<Timestamp>) {
    if !depth.keeps_whole(at) {
        for text in texts(kind).into_iter().filter(|text| text.is_whole()) {
            *text = depth.keep(at, text.as_str());
        }
    }
}

fn texts(kind: &mut EventKind) -> Vec<&mut Text> {
    use EventKind as Kind;
    match kind {
        Kind::Reply(note) | Kind::Reasoning(note) | Kind::Injection(note) | Kind::Note(note) => {
            vec![&mut note.text]
        }
        Kind::Steering(steering) => vec![&mut steering.text],
        Kind::Retry(retry) | Kind::RetriesExhausted(retry) => vec![&mut retry.reason],
        Kind::UsageIncomplete(incident)
        | Kind::SpeculationDiscarded(incident)
        | Kind::Interrupt(incident)
        | Kind::Error(incident)
        | Kind::Disturbance(incident) => vec![&mut incident.reason],
        Kind::Loop(found) => vec![&mut found.evidence],
        Kind::Compaction(compaction) => vec![&mut compaction.summary],
        Kind::Policy(verdict) => vec![&mut verdict.outcome],
        Kind::ProviderFallback(fallback) => vec![&mut fallback.reason],
        Kind::FileChange(change) => change.patch.iter_mut().collect(),
        Kind::Sighting(sighting) => vec![of_file(&mut sighting.content)],
        Kind::Edit(edit) => of_edit(edit),
        Kind::Checkpoint(checkpoint) => match &mut **checkpoint {
            Checkpoint::Diff { files } => files.iter_mut().flat_map(of_edit).collect(),
            _ => Vec::new(),
        },
        _ => Vec::new(),
    }
}

fn of_edit(edit: &mut Edit) -> Vec<&mut Text> {
    let mut texts = match &mut edit.action {
        EditAction::Write { content, .. } => vec![of_file(content)],
        EditAction::Replace { old, new, .. } => vec![old, new],
        EditAction::Hunks { hunks } | EditAction::LoosePatch { hunks } => vec![hunks],
        _ => Vec::new(),
    };
    texts.extend(edit.before.as_mut().map(of_file).into_iter().chain(&mut edit.shown));
    texts
}

fn of_file(content: &mut FileText) -> &mut Text {
    let (FileText::Verbatim(text) | FileText::Folded(text) | FileText::Decoded(text)) = content;
    text
}
