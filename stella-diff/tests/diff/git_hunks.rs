//! Hunks beside those of real git.

use proptest::prelude::*;
use stella_diff::{DiffOptions, FileVersion, Headings, Whitespace, file_patches, parse_patch};

use crate::support::{Repository, pair, samples};

/// Requires git's very bytes for each pair, headings included.
fn assert_like_git(pairs: &[(String, String)], context: usize) {
    let flag = format!("-U{context}");
    assert_like_git_with(pairs, &["diff", &flag], DiffOptions::new().context(context));
}

fn assert_like_git_with(pairs: &[(String, String)], command: &[&str], options: DiffOptions) {
    let repository = Repository::new();
    repository.write(".gitattributes", "* diff=own\n");
    pairs.iter().enumerate().for_each(|(n, pair)| repository.write(&n.to_string(), &pair.0));
    repository.git(&["add", "."]);
    pairs.iter().enumerate().for_each(|(n, pair)| repository.write(&n.to_string(), &pair.1));
    let patches = parse_patch(&repository.git(command)).unwrap();
    for (n, (old, new)) in pairs.iter().enumerate() {
        let patch = patches.iter().find(|patch| patch.path() == n.to_string().as_bytes());
        let by_git = patch.map_or(String::new(), |patch| patch.diff().unwrap().to_string());
        assert_eq!(options.diff(old, new).to_string(), by_git, "{command:?}: {old:?} to {new:?}");
    }
}

fn code(most: usize) -> impl Strategy<Value = String> {
    let mut lines = [
        "\n",
        "\n",
        " \r\n",
        "fn a() {\n",
        "}\n",
        "  b\n",
        "    c\n",
        "\td\n",
        " \te\n",
        "\x0c\n",
        "$f \r\n",
    ]
    .map(str::to_owned)
    .to_vec();
    lines.extend(["\n".repeat(21), " ".repeat(200) + "\n"]);
    prop::collection::vec(prop::sample::select(lines), 0..=most).prop_map(|lines| lines.concat())
}

#[test]
fn a_change_that_can_slide_goes_where_git_puts_it() {
    let case = (code(4), code(5), code(3), code(4), 1..4_usize, any::<bool>());
    let pairs = case.prop_map(|(top, repeated, own, end, times, reversed)| {
        let repeated = repeated.repeat(times);
        let (short, long) =
            (format!("{top}{repeated}{end}"), format!("{top}{repeated}{own}{repeated}{end}"));
        if reversed { (long, short) } else { (short, long) }
    });
    assert_like_git(&samples(pairs, 1500), 3);
}

#[test]
fn a_change_that_can_slide_joins_a_change_on_the_other_side() {
    let pairs =
        [("x\na\na\nb\n", "y\nx\na\nNEW\na\na\nb\n"), ("1\na\nOLD\na\n2\n", "1\na\na\na\n2\n")];
    assert_like_git(&pairs.map(|(old, new)| (old.to_owned(), new.to_owned())), 1);
}

#[test]
fn context_and_headings_are_gits_at_every_size() {
    let lines = prop::collection::vec((0..9_usize, 0..20), 0..60);
    let pairs = lines.prop_map(|lines| {
        let side = |left_out| {
            let kept = lines.iter().enumerate().filter(|(_, line)| line.1 != left_out);
            let starts = ["fn", "_", "$", "é", "1", " ", "  ", "\t", "{"];
            kept.map(|(n, line)| format!("{}{n}{} \r\n", starts[line.0], "é".repeat(n))).collect()
        };
        (side(0), side(1))
    });
    let pairs = samples(pairs, 60);
    [0, 1, 3, 10].into_iter().for_each(|context| assert_like_git(&pairs, context));

    let command = ["-c", "diff.own.xfuncname=^[1{].*", "diff"];
    let headings = Headings::Matching(|line| matches!(line[0], b'1' | b'{'));
    assert_like_git_with(&pairs, &command, DiffOptions::new().headings(headings));
}

#[test]
fn white_space_is_ignored_as_by_each_of_gits_flags() {
    let space = || prop::sample::select(vec!["", "", "", "", " ", "  ", "\t", "\r", "\x0c"]);
    let spaces = || [space(), space(), space()];
    let lines = prop::collection::vec((spaces(), spaces(), 0..4_usize), 1..12);
    let pairs = (lines, any::<[bool; 2]>()).prop_map(|(lines, ended)| {
        let line = |n, [a, b, c]: [&str; 3]| format!("{a}line{b}{n}{c}\n");
        let (mut old, mut new) = (String::new(), String::new());
        for (n, (before, after, changed)) in lines.into_iter().enumerate() {
            old += &line(n, before);
            new +=
                &line(n, std::array::from_fn(|i| if i == changed { after[i] } else { before[i] }));
        }
        old.truncate(old.len() - usize::from(!ended[0]));
        new.truncate(new.len() - usize::from(!ended[1]));
        (old, new)
    });
    let pairs = samples(pairs, 200);
    for (flag, whitespace) in [
        ("--ignore-cr-at-eol", Whitespace::IgnoreLineEnding),
        ("--ignore-space-at-eol", Whitespace::IgnoreTrailing),
        ("-b", Whitespace::IgnoreAmount),
        ("-w", Whitespace::IgnoreAll),
    ] {
        let options = DiffOptions::new().context(1).whitespace(whitespace);
        assert_like_git_with(&pairs, &["diff", "-U1", flag], options);
    }
}

#[test]
fn git_applies_our_patches() {
    let (repository, pairs) = (Repository::new(), samples(pair(), 300));
    let mut patch = Vec::new();
    for (n, (old, new)) in pairs.iter().enumerate() {
        let name = n.to_string();
        repository.write(&name, old);
        let [old, new] = [old, new].map(|content| Some(FileVersion::new(&name, content)));
        file_patches(old, new, 1 + n % 4)
            .iter()
            .for_each(|file| file.write_to(&mut patch).unwrap());
    }
    repository.write("patch", patch);
    repository.git(&["apply", "patch"]);
    for (n, (_, new)) in pairs.iter().enumerate() {
        assert_eq!(&std::fs::read_to_string(repository.path(&n.to_string())).unwrap(), new);
    }
}
