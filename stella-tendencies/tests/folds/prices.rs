use stella_sessions::model::Event;
use stella_sessions::{Problem, ProblemKind};
use stella_tendencies::{CostSource, Prices, Spend, Totals, Usd, context_window};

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

#[test]
fn each_known_spelling_has_the_price_that_it_stands_for() {
    let prices = Prices::embedded();
    for (model, dollars) in [
        ("glm-4.7", 0.006),
        ("GLM-4.7", 0.006),
        ("zai/glm-4.7", 0.006),
        ("glm-4.5-flash", 0.0),
        ("kimi-k2-thinking", 0.006),
        ("MiniMax-M2.5", 0.003),
        ("deepseek-v4-flash", 0.003),
        ("grok-4.3", 0.0125),
        ("us.anthropic.claude-sonnet-4-5-20250929-v1:0", 0.033),
        ("arn:aws:bedrock:us-east-1:1:inference-profile/us.anthropic.claude-opus-4-6-v1", 0.055),
        ("claude-opus-4-5@20251101", 0.05),
        ("claude-opus-4-6[1m]", 0.05),
        ("claude-opus-4.6", 0.05),
        ("anthropic/claude-opus-4.8", 0.05),
        ("openrouter/openai/gpt-5.4", 0.025),
        ("z-ai/glm-4.6", 0.004),
    ] {
        assert_eq!(cost(&prices, &of(model, 10_000)), Some(dollars), "{model}");
    }
    for model in ["glm-4.7-tuned", "acme/gpt-5.4", "qwen3-coder-plus:7b", "claude-opus-9@1"] {
        assert_eq!(cost(&prices, &of(model, 10_000)), None, "{model}");
    }
}

#[test]
fn the_provider_decides_first_and_a_file_before_the_built_in_table() {
    let at = |provider: &str, model| {
        of(model, 10_000).with_call(|call| call.provider = Some(provider.into()))
    };
    let built_in = Prices::embedded();
    assert_eq!(cost(&built_in, &at("ollama", "glm-4.7")), None);
    let file = r#"{"rates": {"glm-4.7": {"input": 1, "output": 1}, "acme/glm-4.7": {"input": 2, "output": 1}}}"#;
    let prices = built_in.overridden_by(Prices::parse(file).unwrap());
    let costs = ["zai", "acme"].map(|provider| cost(&prices, &at(provider, "glm-4.7")));
    assert_eq!(costs, [Some(0.01), Some(0.02)]);
}

#[test]
fn a_model_with_many_bands_is_billed_whole_at_the_one_that_the_prompt_is_in() {
    let litellm = r#"{"dashscope/qwen3-coder-plus": {"tiered_pricing": [
        {"input_cost_per_token": 1e-6, "output_cost_per_token": 1, "range": [0, 32000.0]},
        {"input_cost_per_token": 1.8e-6, "output_cost_per_token": 1, "range": [32000.0, 128000.0]},
        {"input_cost_per_token": 3e-6, "output_cost_per_token": 1, "range": [128000.0, 256000.0]}]}}"#;
    for prices in [Prices::embedded(), Prices::parse(litellm).unwrap()] {
        let costs = [32_000, 100_000, 200_000].map(|n| cost(&prices, &of("qwen3-coder-plus", n)));
        assert_eq!(costs, [Some(0.032), Some(0.18), Some(0.6)]);
    }
}

#[test]
fn retired_tiers_keep_their_rates() {
    let fast = |model| of(model, 100_000).with_call(|call| call.tier = Some("fast".into()));
    let costs = ["claude-opus-4-6", "claude-opus-4-8", "gpt-5.2-codex"]
        .map(|model| cost(&Prices::embedded(), &fast(model)));
    assert_eq!(costs, [Some(3.0), Some(1.0), Some(0.35)]);
}

#[test]
fn a_bill_has_each_part_with_the_region_on_tokens_and_not_on_searches() {
    let call = of("claude-opus-4-6", 111_000)
        .with_usage(|usage| {
            (usage.cache_read_tokens, usage.cache_write_tokens) = (100_000, 10_000);
            usage.output_tokens = 1_000;
        })
        .with_call(|call| (call.region, call.web_searches) = (Some("us".into()), 3));
    let bill = Prices::embedded().bill(call.call().unwrap()).unwrap();
    let parts = [bill.uncached, bill.cache_read, bill.cache_write, bill.output, bill.searches];
    assert_eq!(parts.map(Usd::dollars), [0.0055, 0.055, 0.06875, 0.0275, 0.03]);
    assert_eq!((bill.total().dollars(), bill.is_lower_bound), (0.18675, false));
}

#[test]
fn a_recorded_cost_of_nothing_is_no_figure() {
    let free = |model| {
        let call = of(model, 1_000).with_call(|call| call.cost_usd = Some(0.0));
        let spend = Spend::of_call(call.call().unwrap(), &prices());
        (spend.cost_usd(), spend.cost_source)
    };
    assert_eq!(free("m"), (Usd::new(0.01), Some(CostSource::Priced)));
    assert_eq!(free("unknown"), (None, Some(CostSource::Unpriced)));
}

#[test]
fn a_sum_of_calls_is_no_long_context() {
    let sum = of("gpt-5.4", 1_000_000).with_call(|call| call.is_aggregate = true);
    let spend = Spend::of_call(sum.call().unwrap(), &Prices::embedded());
    assert_eq!((spend.cost_usd(), spend.aggregate_calls), (Usd::new(2.5), 1));
    assert!(spend.cost_is_lower_bound());
}

#[test]
fn whatever_a_cost_may_leave_out_makes_it_a_lower_bound() {
    let is_lower_bound = |second: Event| {
        let session = session("s", vec![vec![call(1, 0), second]]);
        Totals::of_session(&session, &prices()).cost_is_lower_bound()
    };
    assert!(!is_lower_bound(call(1, 0)));
    assert!(is_lower_bound(of("unknown", 1)));
    assert!(is_lower_bound(call(1, 0).with_call(|call| call.usage = None)));
    assert!(is_lower_bound(call(1, 0).with_call(|call| call.output_is_partial = true)));
    assert!(is_lower_bound(call(1, 0).with_call(|call| call.web_searches = 1)));

    let mut damaged = session("s", vec![vec![call(1, 0)]]);
    damaged.problems.push(Problem::new(ProblemKind::Malformed, "log".as_ref(), "not JSON"));
    assert!(Totals::of_session(&damaged, &prices()).cost_is_lower_bound());
}

#[test]
fn a_context_window_is_the_recorded_one_or_else_a_listed_one_that_the_prompt_fits() {
    let window = |event: Event| context_window(event.call().unwrap());
    let opus = |input| of("claude-opus-4-5", input);
    assert_eq!([opus(1), opus(300_000), of("m", 1)].map(window), [Some(200_000), None, None]);
    assert_eq!(window(opus(1).with_call(|call| call.context_window = 9.try_into().ok())), Some(9));
}
