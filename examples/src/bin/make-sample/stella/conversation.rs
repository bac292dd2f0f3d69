//! What a model is sent, as the blocks that Stella names by digest.

use crate::Result;
use crate::stella::event::{Entry, Output, Rewrite};
use crate::text::{sha256, tokens};

/// The tokens of the tools' definitions, which every call is sent and no block holds.
const TOOL_TOKENS: u32 = 2300;
/// The provider caches a prompt in pieces of this many tokens.
const CACHE_PIECE: u32 = 64;

pub struct Block {
    pub id: String,
    pub kind: &'static str,
    pub digest: String,
    pub call_id: Option<String>,
    preimage: String,
}

impl Block {
    pub fn new(kind: &'static str, preimage: &str, call_id: Option<&str>) -> Self {
        Self {
            id: format!("blk_{:.24}", sha256(&format!("{kind}\0{preimage}"))),
            kind,
            digest: format!("sha256:{}", sha256(preimage)),
            call_id: call_id.map(str::to_owned),
            preimage: preimage.to_owned(),
        }
    }

    /// Its text, unless that is kept in an event instead.
    pub fn inline(&self) -> Option<&str> {
        (!self.is_models() && self.kind != "tool_result").then_some(&self.preimage)
    }

    fn is_models(&self) -> bool {
        matches!(self.kind, "assistant_text" | "tool_call")
    }
}

fn size<'a>(blocks: impl Iterator<Item = &'a Block>) -> u32 {
    blocks.map(|block| tokens(&block.preimage)).sum()
}

pub struct Conversation {
    /// The system prompt first.
    pub blocks: Vec<Block>,
    /// The ids of the blocks of the last call, which the provider has cached.
    cached: Vec<String>,
}

impl Conversation {
    pub fn new(system_prompt: &str) -> Self {
        Self { blocks: vec![Block::new("system_prefix", system_prompt, None)], cached: Vec::new() }
    }

    pub fn push(&mut self, kind: &'static str, preimage: &str, call_id: Option<&str>) {
        self.blocks.push(Block::new(kind, preimage, call_id));
    }

    pub fn tokens(&self) -> u32 {
        TOOL_TOKENS + size(self.blocks.iter())
    }

    /// Sends it, and says how many of its tokens were cached.
    pub fn send(&mut self) -> u32 {
        let same = self.blocks.iter().zip(&self.cached).take_while(|(block, id)| block.id == **id);
        let prefix = size(same.map(|(block, _)| block));
        self.cached = self.blocks.iter().map(|block| block.id.clone()).collect();
        if prefix == 0 { 0 } else { (TOOL_TOKENS + prefix) / CACHE_PIECE * CACHE_PIECE }
    }

    /// Its blocks in their messages: what the model wrote in one reply is one message.
    pub fn manifest(&self) -> Vec<Entry<'_>> {
        let (mut messages, mut in_reply) = (0, false);
        let entries = self.blocks.iter().map(|block| {
            messages += u32::from(!(in_reply && block.is_models()));
            in_reply = block.is_models();
            Entry {
                block_id: &block.id,
                message_index: messages - 1,
                call_id: block.call_id.as_deref(),
            }
        });
        entries.collect()
    }

    /// Replaces the longest tool result by a note.
    pub fn drop_longest_result(&mut self) -> Result<Rewrite> {
        let results = self.blocks.iter_mut().filter(|block| block.kind == "tool_result");
        let block = results.max_by_key(|block| block.preimage.len()).ok_or("no result to drop")?;
        let content = serde_json::to_string(&Output::Ok {
            content: "[dropped to make room; run it again if needed]",
        })?;
        *block = Block::new(block.kind, &content, block.call_id.as_deref());
        Ok(Rewrite { block_id: block.id.clone(), content_digest: block.digest.clone(), content })
    }
}
