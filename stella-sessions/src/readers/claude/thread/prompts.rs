//! `user` lines: prompts, commands, notifications and interrupts.

use super::{Ending, Thread};
use crate::model::{Event, EventKind, Incident, Note, Outcome, Trigger, Turn, Verdict};
use crate::readers::claude::record::Record;
use crate::readers::claude::utterance::{Utterance, plain, tagged};

/// A command or a notice of which it is not yet known whether it calls a model.
#[derive(Debug)]
pub(super) struct Command {
    turn: Turn,
    /// How many events were held before it.
    held_before: usize,
    /// Whether it printed something while a turn ran, whose calls are then not its answer.
    is_aside: bool,
}

impl Thread {
    pub(super) fn user(&mut self, record: &Record<'_>) {
        if record.message.tool_results().next().is_some() {
            return self.tool_results(record);
        }
        match Utterance::of(record) {
            Utterance::Prompt(text) => {
                self.queue.started(&text);
                self.start(record, Trigger::Prompt, &text);
            }
            Utterance::Command(text) if record.starts_turn && !is_compact(&text) => {
                self.start(record, Trigger::Command, &text);
            }
            Utterance::Notification(text) => {
                self.queue.started(&text);
                self.start(record, Trigger::Notification, &plain(&text));
                self.note_task_end(&text);
            }
            other => self.utterance(record, other),
        }
    }

    /// Takes anything that does not start a turn by itself.
    pub(super) fn utterance(&mut self, record: &Record<'_>, utterance: Utterance<'_>) {
        match utterance {
            Utterance::Command(text) => self.hold_command(record, Trigger::Command, &text),
            Utterance::Shell(text) => self.hold_command(record, Trigger::Shell, &text),
            Utterance::Echo(text) => {
                let is_running = self.is_running();
                if let Some(command) = &mut self.command {
                    command.is_aside = is_running;
                }
                self.emit_text(EventKind::Note, "command_output", &text);
            }
            Utterance::Notice(text) => {
                self.note_task_end(&text);
                if self.is_running() || self.command.is_some() {
                    self.emit_text(EventKind::Injection, "notification", &plain(&text));
                } else {
                    self.hold_command(record, Trigger::Notification, &plain(&text));
                }
            }
            Utterance::HookStop(reason) => self.hook_stop(&reason),
            Utterance::Interrupt(text) => self.interrupt(&text),
            Utterance::CompactionSummary(text) => self.summarise(&text),
            Utterance::Injection(text)
            | Utterance::Prompt(text)
            | Utterance::Notification(text) => {
                self.emit_text(EventKind::Injection, "meta", &text);
            }
            Utterance::Caveat => {}
        }
    }

    fn start(&mut self, record: &Record<'_>, trigger: Trigger, prompt: &str) {
        self.drop_command();
        let turn = self.draft(record, trigger, prompt);
        self.open_turn(turn);
    }

    /// A hook refused the prompt, so no model answers it.
    fn hook_stop(&mut self, reason: &str) {
        self.drop_command();
        if self.is_running() {
            self.advance(Ending::Recorded(Outcome::Aborted));
        }
        if self.depth.wants_every_event() {
            let (kind, subject, outcome) = ("blocked".into(), "prompt".into(), self.keep(reason));
            self.emit(EventKind::Policy(Box::new(Verdict {
                kind,
                subject,
                outcome,
                routine: false,
            })));
        }
    }

    pub(super) fn interrupt(&mut self, text: &str) {
        self.answer_command();
        self.end_reply(true);
        self.advance(Ending::Recorded(Outcome::Cancelled));
        if self.depth.wants_every_event() {
            self.emit(EventKind::Interrupt(Incident::new(text)));
        }
    }

    pub(super) fn note_task_end(&mut self, notification: &str) {
        // The task's own report comes last, and can quote these tags.
        let heading = notification.split("<result>").next().unwrap_or_default();
        if let (Some(task), Some(status)) = (tagged(heading, "task-id"), tagged(heading, "status"))
        {
            self.read.task_ends.insert(task.to_owned(), (status.to_owned(), self.at));
        }
    }

    fn hold_command(&mut self, record: &Record<'_>, trigger: Trigger, typed: &str) {
        self.drop_command();
        self.queue.started(typed);
        let draft = self.draft(record, trigger, typed);
        // `/compact` is written after the compaction that it asked for.
        let is_unnamed =
            |turn: &&mut Turn| turn.trigger == Trigger::Compaction && turn.id.is_none();
        match self.read.turns.last_mut().filter(is_unnamed).filter(|_| is_compact(typed)) {
            Some(turn) => {
                turn.started_at = [turn.started_at, draft.started_at].into_iter().flatten().min();
                (turn.id, turn.prompt) = (draft.id, draft.prompt);
            }
            None => {
                let held_before = self.held.len();
                self.command = Some(Command { turn: draft, held_before, is_aside: false });
            }
        }
    }

    /// Starts the turn of a compaction that a person asked for.
    pub(super) fn start_compaction(&mut self, record: &Record<'_>) {
        let asked = self.command.take_if(|command| is_compact(command.turn.prompt.as_str()));
        self.drop_command();
        let unnamed = || Turn { id: None, ..self.draft(record, Trigger::Command, "/compact") };
        let turn = asked.map_or_else(unnamed, |command| command.turn);
        self.open_turn(Turn { trigger: Trigger::Compaction, ..turn });
        self.advance(Ending::Recorded(Outcome::Completed));
    }

    /// A model is at work, so the command before that was a turn.
    pub(super) fn answer_command(&mut self) {
        if let Some(command) = self.command.take_if(|command| !command.is_aside) {
            return self.open_turn(command.turn);
        }
        self.drop_command();
        if let Some(turn) = self.read.turns.last_mut() {
            turn.events.append(&mut self.held);
        }
    }

    /// The command was local, and is only a note.
    pub(super) fn drop_command(&mut self) {
        let Some(Command { turn, held_before, .. }) = self.command.take() else { return };
        if let Some(origin) = turn.origin.filter(|_| self.depth.wants_every_event()) {
            let note = match turn.trigger {
                Trigger::Notification => {
                    EventKind::Injection(Note::labelled("notification", turn.prompt))
                }
                _ => EventKind::Note(Note::labelled("command", turn.prompt)),
            };
            self.held.insert(held_before, Event::new(turn.started_at, origin, note));
        }
    }
}

fn is_compact(command: &str) -> bool {
    command.split_whitespace().next() == Some("/compact")
}
