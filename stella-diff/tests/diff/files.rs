//! File headers and renames, beside those of real git.

use stella_diff::FileMode::{self, Executable, Regular, Symlink};
use stella_diff::{
    FilePatch, FileStatus, FileVersion, MAX_FILE_SIZE, Skipped, file_patches, find_renames,
    parse_patch,
};

use crate::support::{Repository, numbered};

struct File {
    path: &'static str,
    mode: FileMode,
    content: Vec<u8>,
    id: String,
}

fn file(path: &'static str, mode: FileMode, content: impl AsRef<[u8]>) -> File {
    File { path, mode, content: content.as_ref().to_vec(), id: String::new() }
}

/// Builds a tree through the index, so that no name or mode has to suit the file system.
fn tree(repository: &Repository, files: &mut [File]) -> String {
    let line = |output: Vec<u8>| String::from_utf8(output).unwrap().trim().to_owned();
    repository.git(&["read-tree", "--empty"]);
    for file in files {
        repository.write("blob", &file.content);
        file.id = line(repository.git(&["hash-object", "-w", "blob"]));
        let entry = format!("{:o},{},{}", file.mode.bits(), file.id, file.path);
        repository.git(&[
            "-c",
            "core.protectNTFS=false",
            "update-index",
            "--add",
            "--cacheinfo",
            &entry,
        ]);
    }
    line(repository.git(&["write-tree"]))
}

fn version(file: &File) -> FileVersion<'_> {
    FileVersion::new(file.path, &file.content).with_mode(file.mode).with_id(&file.id[..7])
}

fn tree_patch(old: &[File], new: &[File]) -> Vec<FilePatch> {
    fn only_in<'a>(files: &'a [File], other: &[File]) -> Vec<FileVersion<'a>> {
        files.iter().filter(|a| other.iter().all(|b| a.path != b.path)).map(version).collect()
    }
    let (deleted, added) = (only_in(old, new), only_in(new, old));
    let renames = find_renames(&deleted, &added);
    assert!(renames.complete);

    let mut patches = Vec::new();
    for (a, b) in
        old.iter().flat_map(|a| new.iter().map(move |b| (a, b))).filter(|(a, b)| a.path == b.path)
    {
        patches.extend(file_patches(Some(version(a)), Some(version(b)), 3));
    }
    for (index, &file) in added.iter().enumerate() {
        let source = renames.pairs.iter().find(|pair| pair.added == index);
        patches.extend(file_patches(source.map(|pair| deleted[pair.deleted]), Some(file), 3));
    }
    for (index, &file) in deleted.iter().enumerate() {
        if renames.pairs.iter().all(|pair| pair.deleted != index) {
            patches.extend(file_patches(Some(file), None, 3));
        }
    }
    patches.sort_by(|a, b| a.path().cmp(b.path()));
    patches
}

/// Requires git's very bytes, both from our patches and from git's own once parsed.
fn assert_like_git(old: &mut [File], new: &mut [File]) -> Vec<FilePatch> {
    let repository = Repository::new();
    let (from, to) = (tree(&repository, old), tree(&repository, new));
    let expected = repository.git(&["diff", "-M", &from, &to]);
    let ours = tree_patch(old, new);
    for patches in [&ours, &parse_patch(&expected).unwrap()] {
        let mut text = Vec::new();
        patches.iter().for_each(|patch| patch.write_to(&mut text).unwrap());
        assert_eq!(String::from_utf8_lossy(&text), String::from_utf8_lossy(&expected));
        assert_eq!(text, expected);
    }
    ours
}

#[test]
fn every_kind_of_change_has_gits_header() {
    let late_nul = |last| format!("{}\n\n\n\n\n\0{last}\n", "-".repeat(8000));
    let mut old = [
        file("binary", Regular, "\0a"),
        file("binary-deleted", Regular, "\0gone"),
        file("binary-mode", Regular, "\0same"),
        file("deleted", Executable, "gone\n"),
        file("edited", Executable, b"caf\xe9\n"),
        file("emptied", Regular, "x\n"),
        file("late-nul", Regular, late_nul(1)),
        file("link", Symlink, "here"),
        file("mode", Regular, "m\n"),
        file("mode-and-edit", Executable, "1\n"),
        file("to-link", Regular, "target"),
        file("unchanged", Regular, "u\n"),
    ];
    let mut new = [
        file("added", Regular, "fresh"),
        file("added-empty", Regular, ""),
        file("binary", Regular, "text now\n"),
        file("binary-added", Regular, "\0\0\0\0\0new"),
        file("binary-mode", Executable, "\0same"),
        file("edited", Executable, b"caf\xe8\n"),
        file("emptied", Regular, ""),
        file("late-nul", Regular, late_nul(2)),
        file("link", Symlink, "there"),
        file("mode", Executable, "m\n"),
        file("mode-and-edit", Regular, "2\n"),
        file("to-link", Symlink, "target"),
        file("unchanged", Regular, "u\n"),
    ];
    assert_like_git(&mut old, &mut new);
}

#[test]
fn odd_paths_are_quoted_as_git_does() {
    let paths = [
        "a b",
        "x b/y",
        "é",
        "é space",
        "tab\there",
        "line\nfeed",
        "q\"uote",
        "back\\slash",
        "\x7f\x01",
    ];
    let side = |content| paths.map(|path| file(path, Regular, format!("{path}{content}")));
    assert_like_git(&mut side("1"), &mut side("2"));
    assert_like_git(&mut side("\0"), &mut []);
    assert_like_git(&mut [], &mut paths.map(|path| file(path, Regular, "")));
    assert_like_git(
        &mut side("1"),
        &mut [file("to é", Regular, "a b1"), file("plain", Regular, "é1")],
    );
}

#[test]
fn renames_and_their_similarity_are_gits() {
    let long_line = "0123456789".repeat(50);
    let mut old = [
        file("a/crlf", Regular, numbered("a line with an ending", 0..20)),
        file("a/edited", Regular, numbered("edited", 0..40)),
        file("a/half", Regular, numbered("half", 10..20)),
        file("a/link", Symlink, "the same bytes"),
        file("a/long", Regular, format!("{long_line}old")),
        file("a/one", Regular, "twin\n"),
        file("a/rival-best", Regular, numbered("rival", 0..29)),
        file("a/rival-worse", Regular, numbered("rival", 0..20)),
        file("a/same-name", Regular, numbered("name", 0..25)),
        file("a/same-name-rival", Regular, numbered("name", 0..29)),
        file("a/two", Regular, "twin\n"),
        file("a/under-half", Regular, numbered("under", 10..20)),
    ];
    let mut new = [
        file("b/1", Regular, numbered("a line with an ending", 0..20).replace('\n', "\r\n")),
        file("b/2", Executable, numbered("edited", 3..42)),
        file("b/3", Regular, numbered("half", 15..25)),
        file("b/4", Regular, "the same bytes"),
        file("b/5", Regular, format!("{long_line}new")),
        file("b/6", Regular, numbered("rival", 0..30)),
        file("b/7", Regular, numbered("under", 16..26)),
        file("b/same-name", Regular, numbered("name", 0..30)),
        file("b/two", Regular, "twin\n"),
    ];
    let patches = assert_like_git(&mut old, &mut new);
    assert_eq!(patches.iter().filter(|patch| patch.status() == FileStatus::Renamed).count(), 7);
}

#[test]
fn a_file_over_the_limit_is_listed_and_not_diffed() {
    let content = vec![b'x'; MAX_FILE_SIZE + 1];
    let over = FileVersion::new("big", &content);
    for version in [over, FileVersion::too_large("big")] {
        let [patch] = &file_patches(Some(FileVersion::new("big", "x")), Some(version), 3)[..]
        else {
            panic!()
        };
        assert_eq!(
            (patch.skipped(), patch.line_counts(), patch.diff()),
            (Some(Skipped::TooLarge), None, None)
        );
        assert_eq!(
            patch.to_string(),
            "diff --git a/big b/big\nBinary files a/big and b/big differ\n"
        );
    }
    assert_eq!(file_patches(Some(over), Some(over), 3), []);

    let [old, new] = [b"\n1", b"\n2"].map(|end| [&content[3..], end].concat());
    let at_limit =
        file_patches(Some(FileVersion::new("big", &old)), Some(FileVersion::new("big", &new)), 0);
    assert_eq!(at_limit[0].line_counts(), Some((1, 1)));
}

#[test]
fn unread_files_are_a_rename_only_when_their_ids_agree() {
    let unread = |path, id| FileVersion::too_large(path).with_id(id);
    let deleted = [FileVersion::too_large("a"), unread("b", "11")];
    let added = [FileVersion::too_large("c"), unread("d", "22"), unread("e", "11")];
    let pairs = find_renames(&deleted, &added).pairs;
    assert_eq!(pairs.iter().map(|pair| (pair.deleted, pair.added)).collect::<Vec<_>>(), [(1, 2)]);
    assert_eq!(file_patches(Some(deleted[1]), Some(added[2]), 3)[0].similarity(), Some(100));
}
