//! Made-up prose, code and ids, the same on every run.

/// A word of most prompts and files.
pub const COMMON_WORD: &str = "basket";
/// A word of one prompt in a thousand.
pub const RARE_WORD: &str = "heliotrope";
pub const ABSENT_WORD: &str = "zzqqzz";

const WORDS: &str = "the basket price order should round each line before tax is added and a \
    receipt lists every item with its weight café stock falls when payment clears so check that \
    refund never exceeds total because shipping depends on region";

pub struct Random {
    state: u64,
    words: Vec<&'static str>,
}

impl Random {
    pub fn new(seed: u64) -> Self {
        let mut random = Self { state: seed, words: WORDS.split(' ').collect() };
        random.state = random.next();
        random
    }

    /// SplitMix64.
    fn next(&mut self) -> u64 {
        self.state = self.state.wrapping_add(0x9e37_79b9_7f4a_7c15);
        let mixed = (self.state ^ (self.state >> 30)).wrapping_mul(0xbf58_476d_1ce4_e5b9);
        let mixed = (mixed ^ (mixed >> 27)).wrapping_mul(0x94d0_49bb_1331_11eb);
        mixed ^ (mixed >> 31)
    }

    pub fn below(&mut self, limit: usize) -> usize {
        (self.next() % limit as u64) as usize
    }

    pub fn id(&mut self, prefix: &str) -> String {
        format!("{prefix}_{:016x}{:08x}", self.next(), self.next() >> 32)
    }

    pub fn uuid(&mut self) -> String {
        let first = self.next() >> 16;
        self.uuid_from(first)
    }

    /// A UUID that starts with these 48 bits, as one of version 7 does with its time.
    pub fn uuid_from(&mut self, first: u64) -> String {
        let (high, low) = (first >> 16, first & 0xffff);
        let [a, b, c] = [52, 52, 16].map(|shift| self.next() >> shift);
        format!("{high:08x}-{low:04x}-7{a:03x}-8{b:03x}-{c:012x}")
    }

    fn word(&mut self) -> &'static str {
        let index = self.below(self.words.len());
        self.words[index]
    }

    pub fn prose(&mut self, bytes: usize) -> String {
        self.fill(bytes, |random| {
            let words: Vec<_> = (0..8 + random.below(24)).map(|_| random.word()).collect();
            words.join(" ") + ".\n"
        })
    }

    pub fn code(&mut self, bytes: usize) -> String {
        self.fill(bytes, Self::code_line)
    }

    pub fn code_line(&mut self) -> String {
        let (a, b, c, number) = (self.word(), self.word(), self.word(), self.below(100_000));
        match self.below(4) {
            0 => format!("def {a}_{b}({c}: int = {number}) -> int:\n"),
            1 => format!("    {a}_{number} = {b}[\"{c}\"]\n"),
            2 => format!("    # {a} {b} {c}, see rule {number}\n"),
            _ => format!("    return {a}.{b}({c}, {number})\n"),
        }
    }

    /// What a test runner prints, now and then in colour.
    pub fn log(&mut self, bytes: usize) -> String {
        self.fill(bytes, |random| {
            let verdict = if random.below(20) == 0 { "\x1b[33mslow\x1b[0m" } else { "ok" };
            let (a, b, time) = (random.word(), random.word(), random.below(900));
            format!("tests/test_{a}.py::test_{a}_{b} ... {verdict} ({time} ms)\n")
        })
    }

    fn fill(&mut self, bytes: usize, line: fn(&mut Self) -> String) -> String {
        let mut text = String::with_capacity(bytes + 256);
        while text.len() < bytes {
            text += &line(self);
        }
        text
    }
}
