//! A caller's state on its way into a policy, and what the policy wants stored or approved on its way out.

use std::cell::RefCell;

use gatewright_eval::{Approval, Context, Judgement, Write};
use gatewright_mcp::message::Denial;

use crate::state::{Memory, is_mark};

/// For all the questions about one message.
pub struct Recall {
    pub context: Context,
    pub writes: RefCell<Vec<Write>>,
    pub approvals: RefCell<Vec<Approval>>,
}

impl Recall {
    pub fn new(context: Context) -> Self {
        Self { context, writes: RefCell::default(), approvals: RefCell::default() }
    }

    pub fn note(&self, judgement: &mut Judgement) {
        self.writes.borrow_mut().append(&mut judgement.writes);
        self.approvals.borrow_mut().append(&mut judgement.approvals);
    }
}

/// Judges a server's message by the marks of `caller`, and stores the new ones before the message goes on. With no
/// caller, or no store, it is judged without them, so the rules that need them deny.
pub async fn with_marks<T>(
    memory: &Memory,
    caller: Option<&str>,
    mut judge: impl FnMut(Option<&Recall>) -> Result<T, Denial>,
) -> Result<T, Denial> {
    if let Some(caller) = caller {
        let judged = memory.update(caller, |record, now| {
            let recall = Recall::new(Context::at(now).with_state(record.state(is_mark)));
            judge(Some(&recall)).inspect(|_| record.write(recall.writes.take()))
        });
        if let Some(judged) = judged.await {
            return judged;
        }
    }
    judge(None)
}
