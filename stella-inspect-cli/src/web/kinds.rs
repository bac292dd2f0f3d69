//! What filled a session's context, call by call?

use std::collections::BTreeMap;

use serde::{Deserialize, Serialize};
use stella_sessions::Address;
use stella_sessions::model::Depth;
use stella_tendencies::tokens::{Attribution, Kind};

use crate::error::Result;
use crate::query::{Query, Request};

/// The tokens of each kind in the context of each of a session's calls.
#[derive(Debug, Deserialize, schemars::JsonSchema)]
pub struct KindsQuery {
    target: String,
}

#[derive(Debug, Serialize)]
pub struct KindsByCall {
    rows: Vec<CallKinds>,
}

#[derive(Debug, Serialize)]
struct CallKinds {
    address: Address,
    kinds: BTreeMap<Kind, u64>,
}

impl Query for KindsQuery {
    type Answer = KindsByCall;

    fn answer(&self, request: &Request<'_>) -> Result<KindsByCall> {
        let (session, mut contexts) =
            request.open(request.locate(&self.target)?.found, Depth::Outline);
        let attribution = Attribution::of(&session, &mut *contexts);
        request.report(attribution.problems().iter().cloned());
        let calls = attribution.kinds_by_call();
        let rows = calls.map(|(call, kinds)| CallKinds { address: call.address(), kinds });
        Ok(KindsByCall { rows: rows.collect() })
    }
}
