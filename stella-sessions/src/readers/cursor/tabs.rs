//! The oldest chats, which are all in one value of their workspace's database.

use std::sync::Arc;

use jiff::Timestamp;

use super::FORMAT;
use super::database::item;
use crate::model::{Origin, Outcome, Trigger};
use crate::reader::sqlite::{Database, Transaction};
use crate::reader::{Builder, Json};
use crate::readers::editors::Saved;

const KEY: &str = "workbench.panel.aichat.view.aichat.chatdata";

pub(super) struct Tab {
    id: String,
    last_sent: Option<Timestamp>,
}

/// The chats in which something was said.
pub(super) fn all(tables: &Transaction<'_>) -> Vec<Tab> {
    let tab = |tab: Json<'_>| {
        tab.get("bubbles").items().into_iter().find(|&bubble| said(bubble).is_present())?;
        Some(Tab { id: tab.get("tabId").string()?, last_sent: tab.get("lastSendTime").time() })
    };
    let tabs = |chats: Json<'_>| chats.get("tabs").items().into_iter().filter_map(tab).collect();
    item(tables, KEY, tabs).unwrap_or_default()
}

impl Tab {
    pub fn saved(&self, database: &Arc<Database>) -> Saved {
        let (id, own) = (self.id.clone(), Arc::clone(database));
        let mut saved = Saved::new(&FORMAT, &self.id, database.files(), move |out| {
            out.database(&own, |out, tables| {
                item(tables, KEY, |chats| {
                    out.record(Origin::key(own.path(), "ItemTable", KEY), chats.bytes());
                    let tabs = chats.get("tabs").items().into_iter();
                    tabs.filter(|tab| tab.get("tabId").word() == id)
                        .for_each(|it| describe(out, it));
                });
            });
        });
        saved.last_active = self.last_sent;
        saved
    }
}

fn describe(out: &mut Builder, tab: Json<'_>) {
    out.session().title = tab.get("chatTitle").string();
    // The last bubble can be the empty one in which the next prompt would be typed.
    for bubble in tab.get("bubbles").items().into_iter().filter(|&it| said(it).is_present()) {
        match bubble.get("type").word() {
            "user" => out.turn(Trigger::Prompt, said(bubble)),
            "ai" => {
                out.call().model = bubble.get("modelType").string();
                out.reply(said(bubble));
                out.end(Outcome::Completed);
            }
            other => out.unknown(other),
        }
    }
}

fn said(bubble: Json<'_>) -> Json<'_> {
    let texts = ["text", "rawText"].map(|key| bubble.get(key));
    texts.into_iter().find(|text| !text.word().is_empty()).unwrap_or_default()
}
