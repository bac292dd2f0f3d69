//! Service tiers and usage limits.

use serde_json::{Value, json};
use stella_sessions::model::Depth;

use crate::build::Layout::{Legacy, Paginated};
use crate::build::{Home, Rollout, id, read};

fn settings(thread_settings: Value) -> Value {
    json!({"type": "thread_settings_applied", "thread_settings": thread_settings})
}

#[test]
fn a_tier_holds_from_the_next_turn_until_it_is_changed() {
    let tier = |tier: Value| settings(json!({"service_tier": tier}));
    for layout in [Legacy, Paginated] {
        let mut rollout = Rollout::new(layout, 1);
        rollout.start().typed("One").event(tier("priority".into())).reply(1, "Done.").end();
        rollout.turn("Two", 2).event(settings(json!({"model": "gpt-a"}))).turn("Three", 3);
        rollout.event(tier("default".into())).turn("Four", 4);
        rollout.event(tier("fast".into())).turn("Five", 5).event(tier(Value::Null)).turn("Six", 6);
        let session = read(&rollout);
        let tiers = Vec::from_iter(session.calls().map(|it| it.call.tier.as_deref()));
        let fast = Some("priority");
        assert_eq!(tiers, [None, fast, fast, None, fast, None]);
    }
}

fn reading(used: f64) -> Value {
    let window =
        |minutes| json!({"used_percent": used, "window_minutes": minutes, "resets_at": 99});
    let limits =
        json!({"limit_id": "codex", "plan_type": "pro", "primary": window(300), "secondary": null});
    json!({"type": "token_count", "info": null, "rate_limits": limits})
}

#[test]
fn limits_are_read_at_every_depth_and_not_from_a_copy() {
    let mut parent = Rollout::new(Legacy, 1);
    parent.start().typed("One").event(reading(5.0)).reply(10, "Done.").end();
    let mut fork = Rollout::with_meta(Legacy, 100, json!({"forked_from_id": id(1)}));
    fork.copy(&parent).start().typed("Two").event(reading(100.0));
    fork.event(
        json!({"type": "error", "message": "No more.", "codex_error_info": "usage_limit_exceeded"}),
    );
    let limits = Home::with(&[&parent, &fork]).find(&id(100)).read(Depth::Totals).limits;

    let [reading] = &limits.readings[..] else { panic!("{limits:?}") };
    let [window] = &reading.windows[..] else { panic!("{limits:?}") };
    assert_eq!((window.used_percent, window.minutes), (100.0, Some(300)));
    assert_eq!((window.name.as_deref(), window.plan.as_deref()), (Some("codex"), Some("pro")));
    assert_eq!(window.resets_at, jiff::Timestamp::from_second(99).ok());
    assert_eq!(Vec::from_iter(limits.reached.iter().map(|it| &*it.message)), ["No more."]);
}
