//! Asks all servers for a list at once, and leaves out those that fail or are slow.

use std::sync::Arc;

use gatewright_mcp::joint::Era;
use gatewright_mcp::joint::lists::Listing;
use gatewright_mcp::message::{FAILED, Part, reread};
use hyper::StatusCode;
use tokio::time::timeout;

use super::client::Reply;
use super::greeting::Greeted;
use super::member::Member;
use super::order::Order;
use super::pause::Pause;
use crate::enforce::Caller;
use crate::{locked, note};

/// `asked` are the members that have more pages, each with its parameters.
pub async fn joined(order: Order, listing: Listing, asked: Vec<(Arc<Member>, String)>) -> Reply {
    let mut tasks = tokio::task::JoinSet::new();
    for (index, (member, params)) in asked.into_iter().enumerate() {
        let order = order.clone();
        tasks.spawn(async move { Some((index, page(&order, listing, &member, params).await?, member)) });
    }
    let mut pages: Vec<_> = tasks.join_all().await.into_iter().flatten().collect();
    pages.sort_by_key(|(index, ..)| *index);
    let pages: Vec<_> =
        pages.iter().filter_map(|(_, page, member)| Some((member.name(), reread(page).ok()?))).collect();
    let pages: Vec<_> = pages.iter().map(|(name, page)| (*name, page.root())).collect();
    let (result, malformed) = listing.joined(&pages, order.era);
    if malformed > 0 {
        note(format_args!("left malformed entries out of {}: {malformed}", listing.method.name));
    }
    Reply::result(result)
}

async fn page(order: &Order, listing: Listing, member: &Arc<Member>, params: String) -> Option<String> {
    let Some(greeted) = member.started_in_time(&order.caller).await else {
        member.note_missed();
        return None;
    };
    let is_offered = reread(&greeted.handshake).is_ok_and(|result| listing.is_offered_in(result.root()));
    if !is_offered || locked(&member.lagging).contains(&listing.method.name) {
        return None;
    }
    let reply = ask(&greeted, &order.caller, listing, greeted.params(order.era, params)).await;
    if has_failed(&reply) && !locked(&member.lagging).contains(&listing.method.name) {
        note(format_args!(
            "{} is left out of {} until it answers in time",
            member.name(),
            listing.method.name
        ));
        locked(&member.lagging).push(listing.method.name);
        tokio::spawn(await_recovery(member.clone(), greeted, order.caller.clone(), listing));
    }
    (reply.part == Part::Result).then_some(reply.body)
}

async fn ask(greeted: &Greeted, caller: &Arc<Caller>, listing: Listing, params: String) -> Reply {
    let asking = async { greeted.line.ask(caller, listing.method.name, &params, None).await.reply().await };
    timeout(greeted.line.client.list_time, asking)
        .await
        .unwrap_or_else(|_| Reply::failed("the server is slow"))
}

/// Any other error is the server's considered answer, such as that it has no such list.
fn has_failed(reply: &Reply) -> bool {
    let is_internal = |error: &str| {
        reread(error)
            .is_ok_and(|error| error.root().get("code").is_some_and(|code| code.raw().parse() == Ok(FAILED)))
    };
    reply.part == Part::Error && (reply.status == StatusCode::BAD_REQUEST || is_internal(&reply.body))
}

/// Asks again until the server answers, and then tells the client.
async fn await_recovery(member: Arc<Member>, greeted: Arc<Greeted>, caller: Arc<Caller>, listing: Listing) {
    let asking = async {
        let mut pause = Pause::default();
        loop {
            pause.wait().await;
            let reply = ask(&greeted, &caller, listing, greeted.params(Era::Sessions, "{}".to_owned())).await;
            if !has_failed(&reply) {
                break;
            }
            greeted.check_session(&reply, &caller).await;
        }
        locked(&member.lagging).retain(|method| *method != listing.method.name);
        greeted.line.client.changes.tell(listing.list.as_slice());
    };
    tokio::select! {
        () = asking => {}
        () = greeted.line.session.ended() => member.note_missed(),
    }
}
