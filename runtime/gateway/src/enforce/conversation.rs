//! What is remembered from one message of a client's or its server's to the next.

use std::sync::{Arc, Mutex};

use gatewright_eval::json::Json;
use gatewright_mcp::headers::{self, Binding};

use super::echoes::Echoes;
use super::judge::History;
use super::recent::Recent;
use crate::locked;

/// For tasks, tools' headers and subscriptions together.
const REMEMBERED_BYTES: usize = 1 << 20;

pub struct Conversation {
    /// Whether it holds the requests without a session of all of one identity's clients.
    pub is_shared: bool,
    pub echoes: Echoes,
    /// The tool that started each task.
    tasks: Mutex<Recent<Option<String>>>,
    bindings: Mutex<Recent<Arc<[Binding]>>>,
    /// The addresses that the client has subscribed to by their real names.
    subscriptions: Mutex<Recent<()>>,
}

impl Conversation {
    pub fn new(is_shared: bool) -> Self {
        Self {
            is_shared,
            echoes: Echoes::default(),
            tasks: Mutex::new(Recent::new(REMEMBERED_BYTES / 2)),
            bindings: Mutex::new(Recent::new(REMEMBERED_BYTES / 4)),
            subscriptions: Mutex::new(Recent::new(REMEMBERED_BYTES / 4)),
        }
    }

    /// Roughly the memory that it takes.
    pub fn bytes(&self) -> usize {
        let maps = [
            locked(&self.tasks).bytes(),
            locked(&self.bindings).bytes(),
            locked(&self.subscriptions).bytes(),
        ];
        size_of::<Self>() + self.echoes.bytes() + maps.iter().sum::<usize>()
    }

    /// The tool that started a task, if the task is known.
    pub fn task(&self, task: &str) -> Option<Option<String>> {
        locked(&self.tasks).get(task).cloned()
    }

    pub(super) fn note_task(&self, task: &str, tool: Option<&str>) {
        locked(&self.tasks).insert(task, tool.map(str::to_owned), tool.map_or(0, str::len));
    }

    /// The arguments that HTTP headers repeat for a tool.
    pub(super) fn bindings(&self, tool: &str) -> Option<Arc<[Binding]>> {
        locked(&self.bindings).get(tool).cloned()
    }

    pub(super) fn note_tools(&self, list: Json) {
        let size = |(name, path): &Binding| {
            name.as_str().len() + path.concat().len() + size_of_val(&path[..]) + size_of::<Binding>()
        };
        for (tool, bindings) in headers::listed_bindings(list) {
            let mut known = locked(&self.bindings);
            if !bindings.is_empty() || known.get(&tool).is_some() {
                let bytes = bindings.iter().map(size).sum();
                known.insert(&tool, bindings.into(), bytes);
            }
        }
    }

    pub(super) fn note_subscription(&self, address: &str) {
        locked(&self.subscriptions).insert(address, (), 0);
    }
}

impl History for Conversation {
    fn is_subscribed(&self, address: &str) -> bool {
        locked(&self.subscriptions).get(address).is_some()
    }

    fn tool_of(&self, task: &str) -> Option<String> {
        self.task(task)?
    }
}
