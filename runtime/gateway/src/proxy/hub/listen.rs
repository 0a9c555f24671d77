//! A modern client's subscription to resources and tasks, spread over their servers.

use std::sync::Arc;

use gatewright_mcp::changes::acknowledgement;
use gatewright_mcp::joint::Era;
use gatewright_mcp::joint::names::joined_subscriptions;
use gatewright_mcp::message::reread;
use gatewright_mcp::method::LISTEN;
use gatewright_mcp::routing::{self, SUBSCRIPTION_ID};
use gatewright_mcp::shape::Shape;
use tokio::task::JoinSet;
use tokio::time::{Instant, timeout};

use super::client::Reply;
use super::line::{Asked, Heard};
use super::member::Member;
use super::order::Order;
use super::pause::Pause;

/// `parts` are the members that the request names something of, each with its parameters. It never ends by itself.
pub async fn listen(order: Order, members: Vec<Arc<Member>>, parts: Vec<(Arc<Member>, String)>) -> Reply {
    // A change that follows the acknowledgement must not go unheard.
    for member in members {
        member.started_in_time(&order.caller).await;
    }
    let mut opening = JoinSet::new();
    for (member, params) in parts {
        let order = order.clone();
        opening.spawn(async move { Some((open(&order, &member, &params).await?, member, params)) });
    }
    let opened: Vec<_> = opening.join_all().await.into_iter().flatten().collect();
    let accepted: Vec<_> = opened.iter().filter_map(|((_, accepted), ..)| reread(accepted).ok()).collect();
    let accepted: Vec<_> = accepted.iter().map(|own| own.root()).collect();
    order.tell(acknowledgement(joined_subscriptions(&accepted), &order.id)).await;

    let mut following = JoinSet::new();
    for ((asked, _), member, params) in opened {
        following.spawn(follow(order.clone(), member, params, asked));
    }
    std::future::pending().await
}

/// The subscription at one server, and what that has accepted of it.
async fn open(order: &Order, member: &Member, params: &str) -> Option<(Asked, String)> {
    let greeted = member.started_in_time(&order.caller).await.filter(|greeted| greeted.era == Era::Modern)?;
    let opening = async {
        let mut asked = greeted.line.ask(&order.caller, LISTEN, params, None).await;
        if let Heard::Acknowledgement(accepted) = asked.next().await { Some((asked, accepted)) } else { None }
    };
    timeout(order.client.list_time, opening).await.ok()?
}

/// Passes on one server's notifications, and subscribes again whenever that server stops.
async fn follow(order: Order, member: Arc<Member>, params: String, mut asked: Asked) {
    let path = ["params", SUBSCRIPTION_ID[0], SUBSCRIPTION_ID[1]];
    let (mut pause, mut since) = (Pause::default(), Instant::now());
    loop {
        match asked.next().await {
            Heard::Reply(_) | Heard::Notification(Shape::Cancellation, _) => {
                pause.note_run(since);
                (asked, since) = loop {
                    pause.wait().await;
                    if let Some((asked, _)) = open(&order, &member, &params).await {
                        break (asked, Instant::now());
                    }
                };
            }
            Heard::Notification(_, message) => {
                if let Some(own) =
                    reread(&message).ok().and_then(|own| routing::relabelled(own.root(), &path, &order.id))
                {
                    order.tell(own).await;
                }
            }
            Heard::Question { .. } | Heard::Acknowledgement(_) => {}
        }
    }
}
