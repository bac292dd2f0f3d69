//! Masking secrets. Each is put together here, so that no scanner takes this file for a leak.

use std::path::Path;

use proptest::prelude::*;
use proptest::test_runner::{Config, RngSeed};
use stella_sessions::redact::Redactor;

const RANDOM: &str = "q7Zk2LmN9xTb4VcR8sWd1YhF6gJp3AeU5oKi0BnXzQ2wE4rT6yH8uM1vC3bS5aD7fG9jL0kP";

/// Texts with a secret in them, and the part of it that must not be left.
fn planted() -> Vec<(String, String)> {
    let hex = "9f86d081884c7d659a2feaa0c55ad015";
    let prefixed = [
        "sk-ant-api03-",
        "sk-proj-",
        "sk-",
        "ghp_",
        "gho_",
        "github_pat_",
        "glpat-",
        "xoxb-1234-",
        "sk_live_",
        "whsec_",
        "AIza",
        "ya29.",
        "npm_",
        "pypi-AgEI",
        "hf_",
        "SG.",
        "dop_v1_",
        "shpat_",
        "gsk_",
        "hvs.",
        "AGE-SECRET-KEY-1",
        "123456789:AA",
    ];
    let around = [
        ("AKIA", "IOSFODNN7EXAMPL3", ""),
        ("SK", hex, ""),
        ("eyJhbGciOiJIUzI1NiJ9.eyJzdWIiOiIxIn0.", &RANDOM[..43], ""),
        (
            "-----BEGIN RSA PRIVATE KEY-----\nProc-Type: 4,ENCRYPTED\n\n",
            &RANDOM[..12],
            "\n-----END RSA PRIVATE KEY-----",
        ),
        ("-----BEGIN OPENSSH PRIVATE KEY-----\n", &RANDOM[..40], ""),
        ("\n+", &RANDOM[..64], "\n"),
        ("https://hooks.slack.com/services/T01/B02/", &RANDOM[..24], ""),
        ("postgres://shop:", "tea@four", "@db.internal:5432/shop"),
        ("redis://:", "bluemarlin", "@cache"),
        ("https://x.blob.core.windows.net/a?sv=1&sig=", &RANDOM[..30], ""),
        ("Authorization: Bearer ", &RANDOM[..20], ""),
        ("-H \"Authorization: Basic ", "YWRhOnN3b3JkZmlzaA==", "\""),
        ("Cookie: session=", hex, "; theme=dark"),
        ("curl -s -u ada:", "bluemarlin", " https://example.org"),
        ("mysql -u root -p", "bluemarlin", " shop"),
        ("machine example.org login ada password ", "bluemarlin", ""),
        ("**Password:** ", "hunter22", ""),
        ("<password>", "bluemarlin", "</password>"),
        ("- name: DB_PASSWORD\n  value: ", "bluemarlin", ""),
        ("aws configure set aws_secret_access_key ", "bluemarlin", ""),
        ("ENV API_TOKEN ", "bluemarlin", ""),
        ("docker login -u ada -p ", "bluemarlin", " registry"),
        ("redis-cli -a ", "bluemarlin", " ping"),
        ("gh secret set NPM_TOKEN --body ", "bluemarlin", ""),
        ("CREATE ROLE ada WITH PASSWORD '", "bluemarlin", "';"),
        ("deploy --password ", "hunter22", ""),
        ("export DB_PASSWORD=", "bluemarlin", ""),
        ("password: ", "bluemarlin", ""),
        ("PASSWORD = '", "correct horse", "'"),
        ("{\"client_secret\": \"", "blue marlin", "\"}"),
        ("aws_secret_access_key = ", "wJalrXUtnFEMI/K7MDENG/bPxRfiCYEXAMPLEKEY", ""),
        ("AccountName=a;AccountKey=", &RANDOM[..40], "==;"),
        ("//registry.npmjs.org/:_authToken=", hex, ""),
        ("x-api-key: ", hex, ""),
        ("{\"auth\": \"", "YWRhOnN3b3JkZmlzaA", "==\"}"),
        ("<", "ada.lovelace+shop@example.co.uk", ">"),
        ("/home/", "lovelace", "/shop"),
        ("file:///Users/", "lovelace", "/shop"),
        ("C:\\Users\\", "lovelace", "\\shop"),
        ("projects/-Users-", "lovelace", "-shop/a.jsonl"),
    ];
    let all = prefixed.map(|prefix| (prefix, &RANDOM[..36], "")).into_iter().chain(around);
    all.map(|(before, secret, after)| (format!("{before}{secret}{after}"), secret.to_owned()))
        .collect()
}

#[test]
fn every_kind_is_masked_as_text_and_within_json() {
    for (text, secret) in planted() {
        let (redactor, text) = (Redactor::new(), format!("first\n{text}\nlast"));
        let input = serde_json::to_string(&[&text]).unwrap();
        let reply = serde_json::to_string(&[&input]).unwrap();
        for masked in [
            redactor.mask(&text).into_owned(),
            redactor.mask(&input).into_owned(),
            redactor.mask_json(&reply),
        ] {
            let [start, end] = [&secret[..4], &secret[secret.len() - 4..]];
            assert!(!masked.contains(start) && !masked.contains(end), "{masked}");
            assert!(masked.contains("first") && masked.contains("last"), "{masked}");
            assert_eq!(redactor.mask(&masked), masked);
        }
        assert!(serde_json::from_str::<[String; 1]>(&redactor.mask(&input)).is_ok(), "{input}");
    }
}

#[test]
fn a_secret_that_was_cut_is_masked() {
    for cut in ["ghp_q7Zk…", "AKIAIOSF…", "postgres://shop:sword…", "ada@exam…"] {
        assert!(
            Redactor::new().mask(cut).ends_with("[redacted]")
                || Redactor::new().mask(cut).ends_with("[redacted]…"),
            "{cut}"
        );
    }
}

#[test]
fn code_and_prose_are_left_alone() {
    for text in [
        "let token = lexer.next_token();",
        "fn login(password: String, token: Option<Token>)",
        "if password == other { secret = config.secret }",
        "\"input_tokens\": 1200, max_tokens=4096",
        "API_KEY=$API_KEY TOKEN=${{ secrets.TOKEN }}",
        "the token: expired",
        "--- PASS: TestCheckout_WithTwoItemsInTheCart (0.01s)",
        "git@github.com:shop/shop.git react@18.2.0 http://localhost:8080/a",
        "commit 9f86d081884c7d659a2feaa0c55ad015a3bf4f1b",
        "src/home/index.ts task-runner-configuration-for-everything",
        "sk-learn-compatible-estimators-list",
    ] {
        assert_eq!(Redactor::new().mask(text), text);
    }
}

#[test]
fn each_different_value_counts_once() {
    let redactor = Redactor::new().with_home(Path::new("/srv/ada/"));
    let masked = redactor.mask("a@b.org a@b.org /srv/ada/x /srv/adam");
    assert_eq!((&*masked, redactor.count()), ("[redacted] [redacted] ~/x /srv/adam", 2));
    assert_eq!(redactor.restarted().count(), 0);
}

proptest! {
    #![proptest_config(Config { rng_seed: RngSeed::Fixed(1), failure_persistence: None, ..Config::default() })]

    #[test]
    fn masked_json_is_json(text in r#"(password|=|: |"|\\|é|\n|a@b\.org|/home/|ghp_|x1y2z3w4|…){0,12}"#) {
        let masked = Redactor::new().mask_json(&serde_json::to_string(&(&text, 1)).unwrap());
        let (string, _): (String, u8) = serde_json::from_str(&masked).unwrap();
        prop_assert_eq!(string, Redactor::new().mask(&text));
    }
}
