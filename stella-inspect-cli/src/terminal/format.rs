//! Figures as a person reads them.

/// What stands for a figure that the records cannot tell.
pub const UNKNOWN: &str = "?";

/// `1,234,567`.
pub fn grouped(number: u64) -> String {
    let digits = number.to_string();
    let groups: Vec<_> = digits.as_bytes().rchunks(3).rev().map(String::from_utf8_lossy).collect();
    groups.join(",")
}

/// `950`, `12.3k`, `1.23M`.
pub fn compact(number: u64) -> String {
    let exact = number as f64;
    match number {
        ..1_000 => number.to_string(),
        1_000..99_950 => format!("{:.1}k", exact / 1e3),
        99_950..999_500 => format!("{:.0}k", exact / 1e3),
        999_500..999_995_000 => format!("{:.2}M", exact / 1e6),
        _ => format!("{:.2}B", exact / 1e9),
    }
}

/// `$12.30`, and to four places under a dollar, where most single calls are.
pub fn money(usd: f64) -> String {
    match usd.abs() {
        0.0 => "$0".to_owned(),
        ..0.000_05 => "<$0.0001".to_owned(),
        ..1.0 => format!("${usd:.4}"),
        _ => format!("${usd:.2}"),
    }
}

/// An agent's own credits, with their unit.
pub fn credits(amount: f64) -> String {
    format!("{amount:.*} credits", if amount < 1.0 { 4 } else { 2 })
}

/// `85ms`, `2.4s`, `3m05s`, `1h20m`.
pub fn duration(ms: u64) -> String {
    let seconds = ms / 1000;
    match seconds {
        0 => format!("{ms}ms"),
        1..60 => format!("{:.1}s", ms as f64 / 1e3),
        60..3600 => format!("{}m{:02}s", seconds / 60, seconds % 60),
        _ => format!("{}h{:02}m", seconds / 3600, seconds / 60 % 60),
    }
}

/// `512 B`, `60.9 kB`, `1.2 MB`.
pub fn bytes(count: u64) -> String {
    match count {
        ..1_000 => format!("{count} B"),
        1_000..999_950 => format!("{:.1} kB", count as f64 / 1e3),
        _ => format!("{:.1} MB", count as f64 / 1e6),
    }
}

/// `1 call`, `2 calls`, for a noun whose plural takes an `s`.
pub fn counted(count: impl TryInto<u64>, noun: &str) -> String {
    let count = count.try_into().unwrap_or(u64::MAX);
    format!("{} {noun}{}", grouped(count), if count == 1 { "" } else { "s" })
}

/// The first few of `names`, and how many more there are: `a, b, c, d, e and 3 more`.
pub fn some_of(names: &[String]) -> String {
    const MOST: usize = 5;

    match names.split_at_checked(MOST) {
        Some((first, rest @ [_, ..])) => format!("{} and {} more", first.join(", "), rest.len()),
        _ => names.join(", "),
    }
}

/// The parts that are there, with a dot between each two.
pub fn dotted(parts: impl IntoIterator<Item = Option<String>>) -> String {
    parts.into_iter().flatten().collect::<Vec<_>>().join(" · ")
}

/// A share from 0 to 1. One that is not 0 never reads as `0%`.
pub fn percent(share: f64) -> String {
    if share > 0.0 && share < 0.005 { "<1%".to_owned() } else { format!("{:.0}%", share * 100.0) }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn rounding_never_shows_the_wrong_unit_or_a_cost_as_free() {
        assert_eq!([999, 99_949, 99_950, 999_500].map(compact), ["999", "99.9k", "100k", "1.00M"]);
        assert_eq!([0.0, 0.00001, 0.25, 3.456].map(money), ["$0", "<$0.0001", "$0.2500", "$3.46"]);
        assert_eq!([0, 1_000, 1_234_567].map(grouped), ["0", "1,000", "1,234,567"]);
        assert_eq!([999, 185_000, 4_800_000].map(duration), ["999ms", "3m05s", "1h20m"]);
    }
}
