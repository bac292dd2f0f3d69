use std::io::{self, Cursor};

use proptest::prelude::*;
use proptest::test_runner::RngSeed;

use super::line::MOST_PROBLEMS;
use super::*;
use crate::records::{Excerpts, Span, last_lines};

/// Hands its bytes over a few at a time, and is interrupted before each read.
struct Trickle {
    bytes: Cursor<Vec<u8>>,
    most: usize,
    is_ready: bool,
}

impl Read for Trickle {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        self.is_ready = !self.is_ready;
        if !self.is_ready {
            return Err(ErrorKind::Interrupted.into());
        }
        let room = buffer.len().min(self.most);
        self.bytes.read(&mut buffer[..room])
    }
}

fn over(source: impl Read + Send + 'static) -> Lines {
    Lines::over(Path::new("t.jsonl"), Box::new(source))
}

/// Each line's number, offset and text.
type Seen = Vec<(u64, u64, Vec<u8>)>;

fn drain(mut lines: Lines) -> (Seen, Vec<(ProblemKind, Option<u64>)>) {
    let (mut seen, mut problems) = (Vec::new(), Vec::new());
    while let Some(line) = lines.next_line() {
        seen.push((line.number, line.offset, line.bytes.to_vec()));
    }
    lines.finish(&mut LineTally::default(), &mut problems);
    (seen, problems.into_iter().map(|problem| (problem.kind, problem.line)).collect())
}

/// What the lines of `text` are, worked out with all of it in memory.
fn split(text: &[u8]) -> Seen {
    let body = text.strip_prefix(BYTE_ORDER_MARK).unwrap_or(text);
    let mut end = (text.len() - body.len()) as u64;
    let lines = body.split(|&byte| byte == b'\n').zip(1..).map(|(line, number)| {
        let offset = end;
        end += line.len() as u64 + 1;
        (number, offset, line.trim_ascii_end().to_vec())
    });
    lines.filter(|(_, _, line)| !line.is_empty()).collect()
}

/// Text whose line ends fall on and around the edges of the reads, and the size of those reads.
fn texts() -> impl Strategy<Value = (Vec<u8>, usize)> {
    let around = |edge: usize| edge - 3..edge + 3;
    let length = prop_oneof![4 => 0..4_usize, 1 => around(FIRST_READ), 1 => around(BUFFER)];
    let line = (length, prop::sample::select(&["\n", "\r\n", " \n", ""][..]));
    let text = (any::<bool>(), prop::collection::vec(line, 0..8)).prop_map(|(has_mark, lines)| {
        let mut text = if has_mark { BYTE_ORDER_MARK.to_vec() } else { Vec::new() };
        for ((length, end), letter) in lines.into_iter().zip(b'a'..) {
            text.extend_from_slice(&vec![letter; length]);
            text.extend_from_slice(end.as_bytes());
        }
        text
    });
    text.prop_flat_map(|text| {
        let least = 1 + text.len() / 100;
        (Just(text), prop_oneof![least..least + 4, Just(usize::MAX)])
    })
}

proptest! {
    #![proptest_config(ProptestConfig {
        rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..ProptestConfig::default()
    })]

    #[test]
    fn where_the_reads_end_changes_no_line((text, most) in texts()) {
        let source = Trickle { bytes: Cursor::new(text.clone()), most, is_ready: true };
        prop_assert!(drain(over(source)) == (split(&text), vec![]));
    }

    #[test]
    fn a_raw_search_is_shown_all_of_the_text_in_whole_lines((text, most) in texts()) {
        let source = Trickle { bytes: Cursor::new(text.clone()), most, is_ready: true };
        let mut pieces = Vec::new();
        let found = over(source).any_raw(&mut |piece| {
            pieces.push(piece.to_vec());
            false
        });
        prop_assert!(!found && pieces.join(&b'\n') == text);
    }
}

#[test]
fn a_raw_search_finds_a_line_with_or_without_its_end() {
    for text in ["a\nb\nc\n", "a\nb"] {
        assert!(over(text.as_bytes()).any_raw(&mut |piece| piece.contains(&b'b')));
    }
}

/// A line of this many bytes, then `rest`.
fn long_line(length: usize, rest: &'static str) -> Lines {
    over(b"a\n".chain(io::repeat(b'x').take(length as u64)).chain(rest.as_bytes()))
}

#[test]
fn a_line_at_the_limit_is_read() {
    let mut lines = long_line(RECORD_LIMIT, "\n");
    lines.next_line();
    assert_eq!(lines.next_line().unwrap().bytes.len(), RECORD_LIMIT);
}

#[test]
fn a_line_past_the_limit_is_reported_and_not_held() {
    let length = RECORD_LIMIT + 8 * BUFFER;
    let mut lines = long_line(length, "\nb\n");
    lines.next_line();
    let after = lines.next_line().map(|line| (line.number, line.offset, line.bytes.to_vec()));
    assert_eq!(after, Some((3, length as u64 + 3, b"b".to_vec())));
    assert!(lines.buffer.capacity() < length);
    assert_eq!(drain(lines).1, [(ProblemKind::TooLarge, Some(2))]);

    let (seen, problems) = drain(long_line(RECORD_LIMIT + 1, ""));
    assert_eq!((seen.len(), problems), (1, vec![(ProblemKind::TooLarge, Some(2))]));
    assert!(long_line(length, "\n").any_raw(&mut |_| false));
}

#[test]
fn a_file_of_garbage_gets_few_problems_and_a_full_count() {
    let mut lines = over(Cursor::new("?\n".repeat(100) + r#"{"a":"#));
    while let Some(line) = lines.next_line() {
        assert!(line.parse::<IgnoredAny>().is_none());
    }
    let (mut tally, mut problems) = (LineTally::default(), Vec::new());
    lines.finish(&mut tally, &mut problems);
    assert_eq!((tally.total, tally.malformed, problems.len()), (101, 101, MOST_PROBLEMS + 1));
    assert_eq!(problems[MOST_PROBLEMS].message, "81 more lines could not be read");
}

#[test]
fn damage_within_a_string_is_reported_once_where_strings_are_read() {
    let text = "[\"a\\\\d\\u00e9\"]\n[\"a\\q\"]\n[\"a\0\"]\n[\"a\\u00\"]\n[\"a\\q\"\n";
    let reported = |depth| {
        let mut lines = over(text.as_bytes()).checked_for(depth);
        let mut read = 0;
        while let Some(line) = lines.next_line() {
            read += usize::from(line.skim::<IgnoredAny>().is_some());
        }
        (read, Vec::from_iter(drain(lines).1.into_iter().filter_map(|(_, line)| line)))
    };
    assert_eq!(reported(Depth::Totals), (4, vec![5]));
    assert_eq!(reported(Depth::Outline), (4, vec![2, 3, 4, 5]));
}

/// A record with objects, quotation marks and braces within it.
fn record(number: usize) -> String {
    format!(r#"{{"n":{number},"ts":"t","in":[{{"n":99}},{{"n":98}}],"text":"a, \"}}{{\" \\"}}"#)
}

#[derive(serde::Deserialize)]
struct Numbered {
    n: usize,
}

/// The numbers of the records in `text` and its problems, having checked that small reads, the tail
/// and the excerpts agree.
fn recovered(text: &str) -> (Vec<usize>, Vec<(ProblemKind, Option<u64>)>) {
    let file = tempfile::NamedTempFile::new().unwrap();
    std::fs::write(&file, text).unwrap();
    let excerpts = Excerpts::open(file.path()).unwrap();
    let number = |bytes: &[u8]| skim(bytes).map(|Numbered { n }| n);
    let [read, trickled] = [usize::MAX, 1].map(|most| {
        let mut lines = over(Trickle { bytes: Cursor::new(text.into()), most, is_ready: true });
        let mut numbers = Vec::new();
        while let Some(line) = lines.next_line() {
            let span = Span::of(&line);
            if let Some(Numbered { n }) = line.parse() {
                assert_eq!(number(&excerpts.read(span).unwrap()), Some(n));
                numbers.push(n);
            }
        }
        let kept = lines.log.tally.total - lines.log.tally.malformed;
        assert_eq!(kept, numbers.len() as u64, "{text:?}");
        (numbers, drain(lines).1)
    });
    assert_eq!(read, trickled, "{text:?}");
    assert_eq!(last_lines(file.path(), number), read.0.last().copied(), "{text:?}");
    read
}

#[test]
fn records_that_ran_together_are_all_read_without_a_problem() {
    let [a, b, c] = [1, 2, 3].map(record);
    for text in [format!("{a}{b}{c}"), format!("{a}\r{b} \0{c}\r\n"), format!("{a}{b}\n{c}\n")] {
        assert_eq!(recovered(&text), (vec![1, 2, 3], vec![]));
    }
}

#[test]
fn wherever_a_record_is_cut_only_it_is_lost() {
    let [a, b, c, d] = [1, 2, 3, 4].map(record);
    let lost = vec![(ProblemKind::Malformed, Some(1))];
    for torn in (1..b.len()).map(|end| &b[..end]) {
        assert_eq!(recovered(&format!("{a}{torn}{c}{d}\n")), (vec![1, 3, 4], lost.clone()));
        assert_eq!(recovered(&format!("{torn}\n{c}\n")), (vec![3], lost.clone()));
        assert_eq!(recovered(&format!("{a}{torn}")), (vec![1], vec![(ProblemKind::Torn, Some(1))]));
    }
}

#[test]
fn a_line_that_is_still_being_written_gives_nothing_from_within_it() {
    let text = format!(r#"{{"n":1,"copy":{}"#, record(2));
    assert_eq!(recovered(&text), (vec![], vec![(ProblemKind::Torn, Some(1))]));
}

#[test]
fn zeros_cost_only_the_records_that_they_touch_and_are_reported() {
    let text: String = (0..4).map(|number| record(number) + "\n").collect();
    let line = text.len() / 4;
    for (from, length) in (line..2 * line).flat_map(|from| [2, 7, line].map(|n| (from, n))) {
        let mut damaged = text.clone();
        damaged.replace_range(from..from + length, &"\0".repeat(length));
        let is_whole = |n: &usize| (n + 1) * line - 1 <= from || from + length <= n * line;
        let (numbers, problems) = recovered(&damaged);
        assert_eq!(numbers, Vec::from_iter((0..4).filter(is_whole)), "{damaged:?}");
        assert_eq!(problems, [(ProblemKind::Malformed, Some(2))], "{damaged:?}");
    }
}

#[test]
#[cfg(feature = "gzip")]
fn the_members_of_a_gzip_file_are_one_text_that_can_be_read_again_in_any_order() {
    let member = |text: &str| {
        let mut bytes = Vec::new();
        let mut encoder = flate2::read::GzEncoder::new(text.as_bytes(), Default::default());
        encoder.read_to_end(&mut bytes).unwrap();
        bytes
    };
    let file = tempfile::Builder::new().suffix(".gz").tempfile().unwrap();
    let bytes = [member("a\nb"), member("c\nd\n")].concat();
    std::fs::write(&file, &bytes).unwrap();
    let (seen, problems) = drain(Lines::open(file.path()).unwrap());
    assert_eq!((&seen, problems), (&split(b"a\nbc\nd\n"), vec![]));
    let excerpts = Excerpts::open(file.path()).unwrap();
    for (_, offset, text) in seen.iter().chain(seen.iter().rev()) {
        assert_eq!(&excerpts.read(Span::new(*offset, text.len())).unwrap(), text);
    }

    std::fs::write(&file, &bytes[..bytes.len() - 4]).unwrap();
    let cut = drain(Lines::open(file.path()).unwrap());
    assert_eq!(cut, (seen, vec![(ProblemKind::Unreadable, None)]));
}

#[cfg(feature = "zstd")]
mod compressed {
    use super::source::Bounded;
    use super::*;

    fn frame(text: &str) -> Vec<u8> {
        zstd::encode_all(text.as_bytes(), 1).unwrap()
    }

    fn open(bytes: &[u8]) -> Lines {
        let file = tempfile::Builder::new().suffix(".zst").tempfile().unwrap();
        std::fs::write(&file, bytes).unwrap();
        Lines::open(file.path()).unwrap()
    }

    #[test]
    fn frames_are_read_as_one_text() {
        let read = drain(open(&[frame("a\nb"), frame("c\n")].concat()));
        assert_eq!(read, (split(b"a\nbc\n"), vec![]));
    }

    #[test]
    fn a_cut_file_gives_what_came_before_and_a_problem() {
        let bytes = [&frame("a\n")[..], &frame("b\n")[..7]].concat();
        assert_eq!(drain(open(&bytes)), (split(b"a\n"), vec![(ProblemKind::Unreadable, None)]));
        assert!(open(&bytes).any_raw(&mut |_| false));
    }

    #[test]
    fn decompressing_stops_at_the_limit() {
        let text = "line\n".repeat(10_000);
        let bounded = |left| {
            let source = zstd::Decoder::new(Cursor::new(frame(&text))).unwrap();
            drain(over(Bounded { source, left }))
        };
        assert_eq!(bounded(50_000), (split(text.as_bytes()), vec![]));
        let (seen, problems) = bounded(49_999);
        assert_eq!((seen.len() < 10_000, problems), (true, vec![(ProblemKind::TooLarge, None)]));
    }
}
