use jiff::Timestamp;
use stella_sessions::model::Event;
use stella_tendencies::cache::Cause;
use stella_tendencies::limits::Glance;

use crate::build::*;

/// A glance at a long session that ends so, which must not be read twice.
fn after_many(last: Vec<Event>) -> Glance {
    let session = session("a", vec![vec![call(9000, 9000); 400], last]);
    let now = Timestamp::from_second(3600).unwrap();
    Glance::of(&session, now, &prices(), || panic!("read again"))
}

#[test]
fn the_context_is_the_conversations_and_the_cost_has_the_sub_agents() {
    let glance = after_many(vec![call(9500, 9000), call(100, 0).by("sub-agent")]);
    assert_eq!((glance.context_tokens, glance.miss), (Some(9500), None));
    assert_eq!(glance.totals.spend.unwrap().calls, 402);
    assert_eq!(glance.block.unwrap().spend.unwrap().calls, 402);
}

#[test]
fn a_long_sessions_miss_is_explained_from_its_usage_and_only_while_it_is_the_newest() {
    let cause = |last| after_many(last).miss.map(|miss| miss.cause);
    assert_eq!(cause(vec![call(9500, 0).second(600)]), Some(Cause::Expired));
    assert_eq!(cause(vec![call(9500, 0)]), Some(Cause::NotCompared));
    assert_eq!(cause(vec![call(9500, 0), call(9600, 9500)]), None);
}
