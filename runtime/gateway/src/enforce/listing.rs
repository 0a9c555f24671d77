//! What a caller is shown of a server's lists.

use gatewright_eval::json::Json;
use gatewright_mcp::call::{Call, Topic};
use gatewright_mcp::listing::Access;

use super::judge::Judge;

/// Given a topic and a caller's `subject` as JSON, whether it is proved that the policy allows no such call. That takes
/// an analysis of the policy, which is the compiler's job.
pub type Refusals = Box<dyn Fn(&Topic, &str) -> bool + Send + Sync>;

pub struct Listing<'l> {
    pub judge: Judge<'l>,
    pub refusals: &'l Refusals,
    /// Whether it only names resources, so that those which need approval may stay.
    pub is_catalogue: bool,
}

impl Access for Listing<'_> {
    fn allows(&self, call: &Call) -> bool {
        self.judge.allows(call, self.is_catalogue)
    }

    fn may_allow(&self, topic: &Topic) -> bool {
        !(self.refusals)(topic, &self.judge.caller.subject)
    }

    fn output_schema(&self, tool: &str, schema: Json) -> Option<String> {
        self.judge.rules.widening.schema(tool, schema)
    }
}
