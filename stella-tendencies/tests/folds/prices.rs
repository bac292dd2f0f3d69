use stella_sessions::model::Event;
use stella_tendencies::{CostSource, Prices, Spend, Usd};

use crate::build::*;

fn of(model: &str, input: u64) -> Event {
    call(input, 0).with_call(|call| call.model = Some(model.into()))
}

fn cost(prices: &Prices, event: &Event) -> Option<f64> {
    prices.cost(event.call().unwrap()).map(Usd::dollars)
}

#[test]
fn each_kind_of_token_has_its_rate() {
    let call = of("claude-sonnet-4-6", 111_100).with_usage(|usage| {
        usage.cache_read_tokens = 100_000;
        (usage.cache_write_tokens, usage.cache_write_1h_tokens) = (11_000, 1_000);
        usage.output_tokens = 10;
    });
    // 100 × 3 + 100,000 × 0.3 + 10,000 × 3.75 + 1,000 × 6 + 10 × 15, per million.
    assert_eq!(cost(&Prices::embedded(), &call), Some(0.07395));
}

#[test]
fn a_long_context_is_billed_whole_at_the_higher_rate() {
    let prices = Prices::embedded();
    let long = |model, input| cost(&prices, &of(model, input));
    assert_eq!(long("claude-sonnet-4-5-20250929", 200_000), Some(0.6));
    assert_eq!(long("claude-sonnet-4-5-20250929", 200_001), Some(1.200_006));
    assert_eq!(long("gpt-5.4", 300_000), Some(1.5));
    assert_eq!(long("gemini-2.5-pro", 300_000), Some(0.75));
}

#[test]
fn a_tier_without_a_listed_rate_is_unpriced() {
    let prices = Prices::embedded();
    let on = |tier: &str, input| {
        cost(&prices, &of("gpt-5.4", input).with_call(|call| call.tier = Some(tier.into())))
    };
    assert_eq!([on("priority", 100_000), on("fast", 100_000)], [Some(0.5); 2]);
    assert_eq!([on("priority", 300_000), on("scale", 100)], [None; 2]);
}

#[test]
fn a_similar_name_is_not_priced() {
    for model in ["claude-sonnet-4-6-turbo", "claude-sonnet", "GPT-5.4", "us.gpt-5.4", ""] {
        let spend = Spend::of_call(of(model, 500).call().unwrap(), &Prices::embedded());
        assert_eq!((spend.cost_usd(), spend.unpriced_tokens), (None, 500), "{model}");
        assert_eq!(spend.cost_source, Some(CostSource::Unpriced));
    }
}

#[test]
fn a_recorded_cost_wins_and_a_mix_says_so() {
    let spend = |event: Event| Spend::of_call(event.call().unwrap(), &prices());
    let mut sum = spend(call(1_000_000, 0).with_call(|call| call.cost_usd = Some(0.25)));
    assert_eq!(sum.cost_source, Some(CostSource::Recorded));
    sum.merge(&spend(of("unknown", 7)));
    sum.merge(&spend(call(0, 0).with_call(|call| call.usage = None)));
    assert_eq!((sum.cost_usd(), sum.cost_source), (Usd::new(0.25), Some(CostSource::Mixed)));
    assert_eq!((sum.calls, sum.calls_without_usage, sum.unpriced_tokens), (2, 1, 7));
}

#[test]
fn an_override_replaces_only_the_models_that_it_names() {
    let file = "\u{feff}{\"unit\": \"USD per million tokens, short context\", \"rates\": {
        \"gpt-5.4\": null, \"gpt-5.5\": {\"input\": \"1.0\", \"cache_write_5m\": 2, \"output\": 3, \"note\": \"ours\"}}}";
    let prices = Prices::embedded().overridden_by(Prices::parse(file).unwrap());
    let costs = ["gpt-5.4", "gpt-5.5", "gpt-5.1"].map(|model| cost(&prices, &of(model, 1_000_000)));
    assert_eq!(costs, [None, Some(1.0), Some(1.25)]);
}

#[test]
fn litellm_s_table_is_read_with_its_bands_and_tiers() {
    let prices = Prices::parse(
        r#"{"sample_spec": {"input_cost_per_token": "a number"}, "painter": {"cost_per_image": 1},
            "gemini/g": {"input_cost_per_token": 1e-6, "output_cost_per_token": 2e-6,
              "input_cost_per_token_above_200k_tokens": 3e-6, "output_cost_per_token_above_200k_tokens": 4e-6,
              "input_cost_per_token_flex": 5e-7, "output_cost_per_token_flex": 1e-6,
              "provider_specific_entry": {"fast": 6}}}"#,
    )
    .unwrap();
    let on = |tier: &str| of("g", 100_000).with_call(|call| call.tier = Some(tier.into()));
    let calls = [of("g", 100_000), of("g", 300_000), on("flex"), on("fast"), of("painter", 1)];
    assert_eq!(
        calls.map(|call| cost(&prices, &call)),
        [Some(0.1), Some(0.9), Some(0.05), Some(0.6), None]
    );
}

#[test]
fn a_bad_table_is_refused_with_the_cause() {
    for (file, cause) in [
        ("", "not a JSON object"),
        ("[1]", "not a JSON object"),
        (r#"{"rates": {"m": {"input": 1,}}}"#, "line 1"),
        (r#"{"name": "package"}"#, "no rates found"),
        (r#"{"rates": {"m": {"input": 1}}}"#, "`m` are wrong: missing field `output`"),
        (r#"{"rates": {"m": {"input": -1, "output": 1}}}"#, "negative"),
        (r#"{"rates": {"m": {"input": 1, "output": 1, "cache_reed": 1}}}"#, "`cache_reed`"),
        (r#"{"rates": {"m": {"input": "1,5", "output": 1}}}"#, "`1,5` is not a number"),
        (r#"{"rates": {"m": 3}}"#, "expected an object with `input` and `output`"),
        (r#"{"unit": "USD per 1k tokens", "rates": {}}"#, "per million"),
    ] {
        let error = Prices::parse(file).unwrap_err().to_string();
        assert!(error.contains(cause), "{file}: {error}");
    }
}
