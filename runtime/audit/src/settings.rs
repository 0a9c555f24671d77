//! What a writer is told.

use std::path::PathBuf;
use std::time::Duration;

use crate::Secret;

pub struct Settings {
    pub folder: PathBuf,
    pub secret: Secret,
    /// The longest that a record stays unsigned.
    pub interval: Duration,
    pub storage: Storage,
}

/// Where a writer's chain goes, and how much of it is kept. By default nothing is pruned.
#[derive(Debug, Clone)]
pub struct Storage {
    /// Names this writer's own chain, in a folder that several share.
    pub replica: Option<String>,
    /// A segment ends once its files hold this much.
    pub segment_bytes: u64,
    /// It also ends at this many manifests, since a writer checks the signature of each as it starts.
    pub segment_manifests: usize,
    /// A segment that holds a record ends at this age. With a retention, it is a day at most by default.
    pub segment_age: Option<Duration>,
    /// A segment is deleted this long after it ended.
    pub retention: Option<Duration>,
    /// Of a larger payload, only the digest and the length are stored. By default that holds only for results,
    /// so that a caller cannot hide arguments by padding them.
    pub max_payload: Option<usize>,
}

impl Storage {
    /// More than a model is usually given of one result.
    pub(crate) const USUAL_MAX_RESULT: usize = 256 << 10;

    /// Only a segment that has ended is pruned, so a retention alone would keep a quiet log for ever.
    pub(crate) fn longest_segment(&self) -> Option<Duration> {
        self.segment_age.or(self.retention.map(|retention| retention.min(Duration::from_hours(24))))
    }
}

impl Default for Storage {
    fn default() -> Self {
        Self {
            replica: None,
            segment_bytes: 64 << 20,
            segment_manifests: 10_000,
            segment_age: None,
            retention: None,
            max_payload: None,
        }
    }
}
