//! What secrets look like.
//!
//! A text may be JSON, as a tool's input is, so a quote may have backslashes before it and a line
//! may end in `\n`. It may also have been cut, and then ends in `…`.

use std::ops::Range;
use std::sync::LazyLock;

use regex::{Captures, Regex, RegexSet};

use super::{HOME, MASK};

/// The start of a word: also after an escaped line end, an escape in a URL or a colour code.
const START: &str = r"(?:(?-u:\b)|\\[nrt]|%[0-9A-F]{2}|\[[0-9;]*m)";
/// A value in quotes, or else up to the first character that ends one in a shell, a URL or JSON.
const VALUE: &str = r#"(?:\\*"+((?:[^"\\\n]|\\[^"\\nu])+)|'([^'\n]+)|([^\s"'`\\,;&<>(){}\[\]\x1b][^\s"'`\\,;&<>\x1b]*))"#;
/// How the name of a secret ends.
const NAME: &str = "(?i-u:pass(?:word|wd|phrase)|[_.-]pass|[_.-]pwd|secret|token|credentials?|_auth\
    |(?:api|access|secret|private|account|auth|signing|encryption|license|master|app|client)[_.-]?key\
    (?:[_-](?:base|data))?)|_KEY|PASS|Pwd";

/// The starts of the keys and tokens that services issue.
const PREFIXES: &str = r"sk-(?:ant|proj|or|svcacct|admin)-|[sr]k_(?:live|test)_|whsec_|gh[pousr]_|github_pat_|gl(?:pat|rt|dt|ptt)-|xox[abeprs]-|xapp-|AIza|ya29\.|GOCSPX-|pypi-Ag|dckr_pat_|do[opr]_v1_|shp(?:at|ss|ca|pa)_|lin_api_|sntry[su]_|hv[sb]\.|AGE-SECRET-KEY-|sq0(?:atp|csp)-|PMAK-|glsa_|tskey-|ATATT|sb_secret_|dp\.(?:pt|st)\.";
/// Those that ordinary names have too.
const SHORT_PREFIXES: &str =
    r"sk-|hf_|npm_|gsk_|xai-|pplx-|r8_|sbp_|ntn_|secret_|nvapi-|figd_|dapi|key-|re_|SG\.";

/// A pattern whose last group to match is what is masked, if the test holds.
struct Rule {
    pattern: String,
    test: fn(&Captures<'_>, &str) -> bool,
    mask: &'static str,
}

impl Rule {
    fn new(pattern: impl Into<String>) -> Self {
        Self { pattern: pattern.into(), test: |_, _| true, mask: MASK }
    }

    fn only_if(self, test: fn(&Captures<'_>, &str) -> bool) -> Self {
        Self { test, ..self }
    }

    fn home(pattern: impl Into<String>) -> Self {
        Self { mask: HOME, ..Self::new(pattern) }
    }
}

fn rules() -> Vec<Rule> {
    let word = "[A-Za-z0-9_-]";
    let base64 = "[A-Za-z0-9+/]";
    let user = r#"[^\s/\\"'`:;,<>|*?$(){}\[\]\x1b]+"#;
    vec![
        // Private keys: whole, without their end, and a line at a time as in a diff.
        Rule::new(r"(-----BEGIN [A-Z0-9 ]*PRIVATE KEY[A-Z ]*-----(?:(?:[^-]|-[^-]|--[^-])*?-----END [A-Z0-9 ]*-----|(?:(?:\s|\\+[nr])+(?:[A-Za-z0-9+/=]{16,}|[A-Za-z0-9+/=]+…))*))"),
        Rule::new(format!(r"(?m)(?:^|[\s│→,']|\\[nt])[-+]?({base64}{{60,76}}={{0,2}}|{base64}{{20,}}={{1,2}})(?:\r?$|\\[nr])"))
            .only_if(|_, value| is_random(value) && value.matches('/').count() < 6),
        // Keys and tokens of a known shape.
        Rule::new(format!(r"{START}((?:{PREFIXES})(?:{word}{{8,}}(?:[.=]{word}{{8,}})*|{word}+…))")),
        Rule::new(format!(r"{START}((?:{SHORT_PREFIXES})(?:{word}{{20,}}(?:\.{word}{{8,}})*|{word}{{8,}}…))"))
            .only_if(|_, value| value.split(['-', '_']).any(|part| part.len() >= 8 && is_opaque(part))),
        Rule::new(format!(r"{START}((?:AKIA|ASIA|ABIA|ACCA)(?:[A-Z0-9]{{16,}}|[A-Z0-9]+…)|(?:SK|AC)[0-9a-f]{{32}}|[0-9a-f]{{32}}-us[0-9]+)")),
        Rule::new(format!(r"{START}(eyJ{word}{{8,}}(?:\.{word}+\.{word}*|[.A-Za-z0-9_-]*…))")),
        Rule::new(format!(r"([0-9]{{8,10}}:AA{word}{{30,}})")),
        Rule::new(format!(r"{START}([MNO]{word}{{23,25}}\.{word}{{6}}\.{word}{{27,}})")),
        Rule::new(r"(?:hooks\.slack\.com/[a-z]+|discord(?:app)?\.com/api/webhooks)/([A-Za-z0-9_/-]+)"),
        // Secrets that are known by where they stand.
        Rule::new(r#"://[^\s/:@"'\\]*:([^\s/"'\\]+)@"#).only_if(|_, value| is_literal(value)),
        Rule::new(r#"://[^\s/:@"'\\]*:([^\s/@"'\\0-9][^\s/@"'\\]*)…"#).only_if(|_, value| is_literal(value)),
        Rule::new(r"[?&](?:sig|key|X-Amz-Signature|X-Goog-Signature)=([A-Za-z0-9%+/=_-]{16,})"),
        Rule::new(r#"(?i-u:authorization)[\\"']*[:=] *[\\"']*(?:[A-Za-z]+ +)?([A-Za-z0-9+/=._~-]{8,})"#)
            .only_if(|_, value| is_opaque(value) || value.len() >= 20),
        Rule::new(r"(?i-u:bearer) +([A-Za-z0-9+/=._~-]{12,})").only_if(|_, value| is_opaque(value)),
        Rule::new(r#"(?i-u:cookie)[\\"']*: *[\\"']*([A-Za-z0-9_.-]+=[^\n"'\\]+)"#),
        Rule::new(r#""auth\\*": *\\*"([A-Za-z0-9+/=]{12,})"#),
        Rule::new(r#"curl [^\n]*?(?:-u|--user)[ =][\\"']*[^\s:"'\\]+:([^\s"'\\]+)"#).only_if(|_, value| is_literal(value)),
        Rule::new(r#"(?:mysql[a-z]* [^\n]*? -p|sshpass -p ?)[\\"']*([^\s"'\\]+)"#).only_if(|_, value| is_literal(value)),
        Rule::new(r#"login +[^\s]+\s+password +([^\s"'\\]+)"#).only_if(|_, value| is_literal(value)),
        Rule::new(format!(r"--(?:[a-z]+-)*(?:password|token|secret|api-key) +{VALUE}"))
            .only_if(|_, value| is_literal(value) && is_opaque(value)),
        Rule::new(format!(r#"({NAME})[\\"']*\]?([ \t]*(?::=|=>|=|:)[ \t]*){VALUE}"#)).only_if(is_assigned_secret),
        Rule::new(format!(r"(?:{NAME}):?\*\*:? +`?{VALUE}")).only_if(|_, value| is_literal(value) && is_opaque(value)),
        Rule::new(format!(r"<[A-Za-z_.-]*(?:{NAME})>([^<\n]{{3,}})</")).only_if(|_, value| is_literal(value)),
        Rule::new(format!(r#"name: *[\\"']*[A-Za-z0-9_.-]*(?:{NAME})[\\"']*(?:\s|\\n)+value: *{VALUE}"#)).only_if(|_, value| is_literal(value)),
        Rule::new(format!(r"(?:ENV|setx?|setenv) +[A-Za-z0-9_.-]*(?:{NAME}) +{VALUE}")).only_if(|_, value| is_literal(value) && value.len() >= 6 && !value.starts_with('-')),
        Rule::new(format!(r"(?:(?:docker|podman|az) login[^\n]*? -p|redis-cli[^\n]*? -a|gh secret set[^\n]*? (?:--body|-b))[ =]{VALUE}")).only_if(|_, value| is_literal(value)),
        Rule::new(r"(?i-u:password|identified by) +'([^'\n]{3,})'").only_if(|_, value| is_literal(value)),
        // Personal details.
        Rule::new(r"(?:\\[nrt]|\[[0-9;]*m)?([A-Za-z0-9][A-Za-z0-9._%+-]*@[A-Za-z][A-Za-z0-9-]*(?:(?:\.[A-Za-z0-9-]+)*\.[A-Za-z]{2,}|[A-Za-z0-9.-]*…)|[A-Za-z0-9][A-Za-z0-9._%+-]*@[0-9]+\.(?:com|net))")
            .only_if(|_, value| !value.starts_with("git@")),
        Rule::home(format!(r"(?:^|[^A-Za-z0-9_.~]|\\[nrt]|\[[0-9;]*m)((?:/mnt/[a-z]|/[a-z]|/var|[A-Za-z]:)?/(?:home|Users)/{user})")),
        Rule::home(format!(r"([A-Za-z]:\\+Users\\+{user})")),
        // An agent names a project's folder after its path.
        Rule::home(r"[/\\]((?:[A-Za-z]-|-)?-(?:home|Users)-[A-Za-z0-9_.]+)"),
    ]
}

/// The rules, compiled.
pub(super) struct Rules {
    any: RegexSet,
    each: Vec<(Regex, Rule)>,
}

pub(super) static RULES: LazyLock<Rules> = LazyLock::new(|| {
    const VALID: &str = "the patterns are constants, and the tests compile them";
    let compile = |rule: Rule| (Regex::new(&rule.pattern).expect(VALID), rule);
    let each: Vec<_> = rules().into_iter().map(compile).collect();
    Rules { any: RegexSet::new(each.iter().map(|(_, rule)| &rule.pattern)).expect(VALID), each }
});

impl Rules {
    /// Each place in `text` that is to be masked, and with what. Places can overlap.
    pub fn find<'a>(&'a self, text: &'a str) -> impl Iterator<Item = (Range<usize>, &'static str)> {
        self.any.matches(text).into_iter().flat_map(move |index| {
            let (regex, rule) = &self.each[index];
            let mut from = 0;
            std::iter::from_fn(move || {
                loop {
                    let found = regex.captures_at(text, from)?;
                    let value = found.iter().flatten().last()?;
                    if !value.as_str().starts_with(MASK) && (rule.test)(&found, value.as_str()) {
                        from = value.end();
                        return Some((value.range(), rule.mask));
                    }
                    // What is no secret itself may hold one, as in `token: "password=x"`.
                    let has_lead = value.start() > found.get_match().start();
                    from = if has_lead { value.start() } else { value.end() };
                }
            })
        })
    }
}

/// Whether what follows a secret's name and `=` or `:` is its value, rather than code or prose.
fn is_assigned_secret(found: &Captures<'_>, value: &str) -> bool {
    const NOT_VALUES: [&str; 14] = [
        "none",
        "null",
        "nil",
        "true",
        "false",
        "undefined",
        "string",
        "str",
        "bool",
        "boolean",
        "int",
        "number",
        "option",
        "await",
    ];
    let (name, sign, is_quoted) = (&found[1], &found[2], found.get(5).is_none());
    if !is_literal(value) || value.len() < 3 || NOT_VALUES.contains(&&*value.to_lowercase()) {
        return false;
    }
    if is_quoted {
        return !value.starts_with([' ', ',', ')', '}']);
    }
    let is_path = value.contains('.') && !value.contains(|c: char| c.is_ascii_digit());
    let is_call = value.split_once(['(', '[']).is_some_and(|(callee, _)| {
        callee.chars().all(|c| c.is_ascii_alphabetic() || matches!(c, '_' | '.' | ':' | '!'))
    });
    // Test runners print `PASS: name`.
    if is_call || value.starts_with(['=', ':']) || name == "PASS" && sign != "=" {
        return false;
    }
    let is_password = name.to_lowercase().contains("pass");
    sign == "="
        || !is_path && (is_password || value.len() >= 8 && (is_opaque(value) || value.len() >= 20))
}

/// Whether `value` stands for itself, and is not a variable or a placeholder.
fn is_literal(value: &str) -> bool {
    let is_variable = value.strip_prefix('$').is_some_and(|name| {
        name.starts_with(['{', '(']) || name.chars().all(|c| c.is_ascii_uppercase() || c == '_')
    });
    !is_variable && !value.starts_with(['{', '<', '*']) && !matches!(value, "%s" | "%v" | "...")
}

/// Whether `value` is unlike a word: it has letters, and digits or many changes of case.
fn is_opaque(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    let (upper, lower) = (count(u8::is_ascii_uppercase), count(u8::is_ascii_lowercase));
    upper + lower > 0 && (count(u8::is_ascii_digit) > 0 || upper.min(lower) * 3 >= value.len())
}

/// Whether `value` has capitals and small letters in about the shares that random base64 has.
fn is_random(value: &str) -> bool {
    let count = |test: fn(&u8) -> bool| value.bytes().filter(test).count();
    count(u8::is_ascii_uppercase) * 5 >= value.len()
        && count(u8::is_ascii_lowercase) * 10 >= value.len()
}
