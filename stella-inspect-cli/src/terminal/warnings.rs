//! What could not be read, in a line for each kind of trouble.

use stella_sessions::{Problem, ProblemKind};

use super::format;

/// For each kind among `problems`, its first one and how many there are.
pub fn lines(problems: &[Problem]) -> Vec<String> {
    let mut kinds: Vec<(&Problem, u64)> = Vec::new();
    for problem in problems {
        match kinds.iter_mut().find(|(first, _)| first.kind == problem.kind) {
            Some((_, count)) => *count += 1,
            None => kinds.push((problem, 1)),
        }
    }
    let line = |(first, count): (&Problem, u64)| match count {
        1 => first.to_string(),
        _ => {
            let (count, what) = (format::grouped(count), plural(first.kind));
            format!("{count} {what} (--format json lists them), such as {first}")
        }
    };
    kinds.into_iter().map(line).collect()
}

fn plural(kind: ProblemKind) -> &'static str {
    match kind {
        ProblemKind::Unreadable => "unreadable files",
        ProblemKind::Malformed => "damaged records",
        ProblemKind::Torn => "half-written records",
        ProblemKind::TooLarge => "records past a limit",
        ProblemKind::Missing => "things missing from the records",
        ProblemKind::Unsafe => "unsafe ids or paths",
        _ => "other problems",
    }
}
