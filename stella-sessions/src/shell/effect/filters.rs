//! Whether a program for `sed` or `awk` does no more than print.

pub(super) fn sed_only_prints(arguments: &[&str]) -> bool {
    let (mut scripts, mut operands) = (Vec::new(), Vec::new());
    let mut words = arguments.iter().copied();
    while let Some(word) = words.next() {
        match word.strip_prefix('-') {
            Some("e" | "ne") => scripts.extend(words.next()),
            Some(letters) if letters.chars().all(|c| "Enrsuz".contains(c)) => {}
            Some(_) => return false,
            None => operands.push(word),
        }
    }
    if scripts.is_empty() {
        scripts.extend(operands.first());
    }
    !scripts.is_empty() && scripts.into_iter().all(|script| read_sed_script(script).is_some())
}

/// `None` at anything but addresses, substitutions and the commands that take no argument.
fn read_sed_script(script: &str) -> Option<()> {
    let mut chars = script.chars();
    while let Some(c) = chars.next() {
        match c {
            '/' => skip_part(&mut chars, '/')?,
            // Of its flags, `w` and `e` write and run, and are refused as commands are.
            's' => {
                let delimiter = chars.next()?;
                skip_part(&mut chars, delimiter)?;
                skip_part(&mut chars, delimiter)?;
            }
            _ if c.is_ascii_digit() || " \n,$+~!;{}=DGHINPdghlnpqx".contains(c) => {}
            _ => return None,
        }
    }
    Some(())
}

/// Passes the next `delimiter`. Versions of sed disagree on one inside brackets, so that is `None`.
fn skip_part(chars: &mut std::str::Chars<'_>, delimiter: char) -> Option<()> {
    let mut in_brackets = false;
    loop {
        match chars.next()? {
            c if c == delimiter => return (!in_brackets).then_some(()),
            '\\' => _ = chars.next(),
            '[' => in_brackets = true,
            ']' => in_brackets = false,
            _ => {}
        }
    }
}

pub(super) fn awk_only_prints(mut arguments: &[&str]) -> bool {
    loop {
        match arguments {
            ["-F" | "-v", _, rest @ ..] => arguments = rest,
            [option, rest @ ..] if option.starts_with("-F") => arguments = rest,
            [program, ..] if !program.starts_with('-') => {
                // Before the first `print`, these two compare and choose rather than redirect.
                let printing = program.split_once("print").map_or("", |(_, rest)| rest);
                return !printing.contains(['>', '|'])
                    && !["system", "getline", "@"].iter().any(|word| program.contains(word));
            }
            _ => return false,
        }
    }
}
