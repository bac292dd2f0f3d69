//! Generated pairs, the same on every run. A text is a list of blocks, which a class then edits.

use crate::{Class, Pair};

/// A class's name, how many pairs it has of each size, those sizes in lines, and its generator.
type Recipe = (&'static str, usize, &'static [usize], fn(&mut Random, usize) -> Pair);

const RECIPES: [Recipe; 11] = [
    ("context-append", 1, &[700, 2000, 5000, 20_000, 100_000], context_append),
    ("prompt-drift", 40, &[400], prompt_drift),
    ("source-small-edits", 8, &[100, 300, 600, 1200, 3000], source_small_edits),
    ("context-scattered", 1, &[700, 2000, 5000, 20_000, 100_000], context_scattered),
    ("context-compaction", 1, &[5000, 10_000, 20_000, 50_000], context_compaction),
    ("source-rewrite", 2, &[300, 1000, 3000, 8000], source_rewrite),
    ("long-lines", 1, &[20, 50, 100, 200], long_lines),
    ("reordered-blocks", 2, &[1000, 5000, 20_000], reordered_blocks),
    ("repetitive", 3, &[3000, 30_000], repetitive),
    ("worst-case", 1, &[2000, 10_000, 50_000], |_, lines| unrelated(lines, 16)),
    ("alike-at-both-ends", 1, &[5000, 50_000], alike_at_both_ends),
];

pub fn classes() -> Vec<Class> {
    let class = |(name, each, sizes, make): Recipe| {
        let mut random = Random { state: 1, pairs: 0 };
        let pairs = sizes.iter().flat_map(|&lines| vec![lines; each]).map(|lines| {
            random.pairs += 1;
            make(&mut random, lines)
        });
        Class { name: name.to_owned(), pairs: pairs.collect() }
    };
    RECIPES.map(class).into()
}

/// Two texts of random lines, of which there are only `kinds`.
pub fn unrelated(lines: usize, kinds: usize) -> Pair {
    let mut random = Random { state: lines as u64, pairs: 0 };
    let mut text = || (0..lines).map(|_| format!("value {}\n", random.below(kinds))).collect();
    Pair { old: text(), new: text() }
}

struct Random {
    state: u64,
    /// Counts the pairs of a class, so that its variants can take turns.
    pairs: usize,
}

impl Random {
    fn below(&mut self, limit: usize) -> usize {
        self.state = self.state.wrapping_mul(6_364_136_223_846_793_005).wrapping_add(1);
        (((self.state >> 32) * limit as u64) >> 32) as usize
    }

    fn word(&mut self) -> String {
        const SYLLABLES: [&str; 10] =
            ["an", "ber", "co", "di", "el", "for", "gu", "is", "ken", "ö"];
        (0..2).map(|_| SYLLABLES[self.below(SYLLABLES.len())]).collect()
    }

    fn words(&mut self, count: usize) -> String {
        (0..count).map(|_| self.word()).collect::<Vec<_>>().join(" ")
    }

    /// From one to `most` results of `make`, joined.
    fn some(&mut self, most: usize, mut make: impl FnMut(&mut Self) -> String) -> String {
        (0..=self.below(most)).map(|_| make(self)).collect()
    }

    /// Results of `make`, until they have `lines` lines.
    fn blocks(&mut self, mut lines: usize, make: impl Fn(&mut Self) -> String) -> Vec<String> {
        let mut blocks = Vec::new();
        while lines > 0 {
            let block = make(self);
            lines = lines.saturating_sub(block.lines().count());
            blocks.push(block);
        }
        blocks
    }

    /// `old`, and `old` with `count` blocks put through `change`.
    fn edited(
        &mut self,
        old: &[String],
        count: usize,
        change: impl Fn(&mut Self, &str) -> String,
    ) -> Pair {
        let mut new = old.to_vec();
        for _ in 0..count {
            let at = self.below(new.len());
            new[at] = change(self, &old[at]);
        }
        Pair { old: old.concat(), new: new.concat() }
    }

    fn moved(&mut self, old: &[String], count: usize) -> Pair {
        let mut new = old.to_vec();
        for _ in 0..count {
            let block = new.remove(self.below(old.len()));
            new.insert(self.below(old.len()), block);
        }
        Pair { old: old.concat(), new: new.concat() }
    }
}

fn paragraph(r: &mut Random) -> String {
    r.some(7, |r| r.some(3, |r| r.words(5) + ", ") + "\n") + "\n"
}

fn statement(r: &mut Random, depth: usize) -> String {
    let indent = "    ".repeat(depth);
    match r.below(10) {
        0 | 1 if depth < 4 => {
            let body = r.some(3, |r| statement(r, depth + 1));
            format!("{indent}if {}.has_{}() {{\n{body}{indent}}}\n", r.word(), r.word())
        }
        2 => "\n".to_owned(),
        3 => format!("{indent}{};\n", ["break", "total += 1", "flush()"][r.below(3)]),
        _ => format!("{indent}let {} = {}.{}({});\n", r.word(), r.word(), r.word(), r.words(2)),
    }
}

fn function(r: &mut Random) -> String {
    let body = r.some(14, |r| statement(r, 1));
    format!(
        "#[inline]\nfn {}_{}({}: u32) -> bool {{\n{body}    true\n}}\n\n",
        r.word(),
        r.word(),
        r.word()
    )
}

fn turn(r: &mut Random) -> String {
    let result = match r.below(5) {
        0 | 1 => r.some(40, |r| format!("checked {}: fine\n", r.words(2))),
        _ => r.some(4, function),
    };
    format!("assistant:\n{}call: read {}\nresult:\n{result}done\n\n", paragraph(r), r.words(2))
}

fn context_append(r: &mut Random, lines: usize) -> Pair {
    let old = r.blocks(lines, turn).concat();
    Pair { new: old.clone() + &r.some(3, turn), old }
}

fn prompt_drift(r: &mut Random, lines: usize) -> Pair {
    let old = r.blocks(lines, paragraph);
    match r.pairs % 4 {
        0 => r.edited(&old, 1, |r, block| paragraph(r) + block),
        1 => r.edited(&old, 1, |r, block| r.words(3) + block),
        2 => r.edited(&old, 1, |_, _| String::new()),
        _ => r.moved(&old, 1),
    }
}

fn source_small_edits(r: &mut Random, lines: usize) -> Pair {
    let (old, edits) = (r.blocks(lines, function), 1 + r.below(8));
    r.edited(&old, edits, |r, block| {
        if r.below(4) == 0 {
            return function(r) + block;
        }
        let lines: Vec<_> = block.split_inclusive('\n').collect();
        let (above, below) = lines.split_at(2 + r.below(lines.len() - 4));
        above.concat() + &r.some(3, |r| statement(r, 1)) + &below[r.below(2)..].concat()
    })
}

fn context_scattered(r: &mut Random, lines: usize) -> Pair {
    let old = r.blocks(lines, turn);
    let Pair { old, new } = r.edited(&old, 2 * r.pairs, |_, block| {
        block.split("result:").next().unwrap_or(block).to_owned() + "result:\n(left out)\ndone\n\n"
    });
    Pair { old: format!("step 1\n{old}"), new: format!("step 2\n{new}{}", turn(r)) }
}

fn context_compaction(r: &mut Random, lines: usize) -> Pair {
    let old = r.blocks(lines, turn);
    let summary = r.blocks(80, paragraph).concat() + &function(r);
    let new = old[..2].concat() + &summary + &old[old.len() * 7 / 8..].concat() + &turn(r);
    Pair { old: old.concat(), new }
}

fn source_rewrite(r: &mut Random, lines: usize) -> Pair {
    let old = r.blocks(lines, function);
    r.edited(&old, old.len() * 3 / 2, |r, block| match r.below(5) {
        0 => block.replace("\n ", "\n     "),
        1 => String::new(),
        _ => r.some(2, function),
    })
}

fn long_lines(r: &mut Random, lines: usize) -> Pair {
    let message = |r: &mut Random| {
        let words = 20 << r.below(12);
        format!("{{\"text\":\"{} | {}\"}}\n", r.words(words / 2), r.words(words / 2))
    };
    let old = r.blocks(lines, message);
    let Pair { old, new } = r.edited(&old, 1 + r.pairs, |_, line| line.replace('|', "changed"));
    Pair { old, new: new + &message(r) }
}

fn reordered_blocks(r: &mut Random, lines: usize) -> Pair {
    let old = r.blocks(lines, function);
    r.moved(&old, if r.pairs % 2 == 0 { old.len() * 3 } else { old.len() / 20 + 1 })
}

fn repetitive(r: &mut Random, lines: usize) -> Pair {
    let entry = |r: &mut Random| match r.pairs % 3 {
        0 => format!("thread {} is in state {}\n", r.below(4), r.below(8)),
        1 => format!("[entry]\nname = {}\nlevel = {}\nenabled = true\n\n", r.words(3), r.below(9)),
        _ => format!("  {{\n    \"code\": {},\n    \"tries\": {}\n  }},\n", r.below(3), r.below(3)),
    };
    let old = r.blocks(lines, entry);
    r.edited(&old, old.len() / 33, |r, _| (0..r.below(3)).map(|_| entry(r)).collect())
}

/// Lines of one length that differ only where a hash that samples them would not look.
fn alike_at_both_ends(r: &mut Random, lines: usize) -> Pair {
    let line = |r: &mut Random| format!("{:->100}{:09}{:-<100}\n", "", r.below(1 << 29), "");
    let old = r.blocks(lines, line);
    r.edited(&old, lines / 100, |r, _| line(r))
}
