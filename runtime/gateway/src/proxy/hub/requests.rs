//! Sends each of the client's requests on its way: to one server, or to all.

use std::pin::Pin;
use std::sync::Arc;

use gatewright_eval::json::Json;
use gatewright_mcp::call::Request;
use gatewright_mcp::headers::Mirrored;
use gatewright_mcp::joint::handshake::{self, Introduction, PING, SET_LEVEL};
use gatewright_mcp::joint::lists::{Listing, for_servers};
use gatewright_mcp::joint::{self, Era, names};
use gatewright_mcp::message::{self, FAILED, Part, UNKNOWN_METHOD, reread};
use gatewright_mcp::method::{INITIALIZE, Method, Purpose};
use hyper::StatusCode;
use tokio::sync::oneshot;

use super::calls::Call;
use super::client::Reply;
use super::member::{Member, ROOM};
use super::order::Order;
use super::{Hub, Open, listen, lists};
use crate::enforce::Answer;
use crate::locked;
use crate::proxy::common::Proxy;
use crate::proxy::from_client::Arrival;

/// The error is the proxy's own answer, with the server that it is about.
type Work = Pin<Box<dyn Future<Output = Result<Reply, (Arc<Proxy>, Answer)>> + Send>>;

fn ready(reply: Reply) -> Work {
    Box::pin(std::future::ready(Ok(reply)))
}

fn too_many() -> Answer {
    let cause = "too many calls are waiting for the server. It was not made, so it can be sent again";
    Answer::refused(StatusCode::TOO_MANY_REQUESTS, FAILED, cause)
}

impl Hub {
    pub(super) fn request(
        self: &Arc<Self>,
        id: Json,
        method: &str,
        params: Option<Json>,
        arrival: &Arrival,
    ) -> Result<(), Answer> {
        let era = Era::of_request(params);
        let status = if era == Era::Modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
        let method = Method::of(method)
            .ok_or_else(|| Answer::refused(status, UNKNOWN_METHOD, "its method is not known"))?;
        let mirrored = Mirrored { method: method.name, params, bindings: &[] };
        if let Some(header) = arrival.headers.as_ref().and_then(|headers| joint::mismatch(&mirrored, headers))
        {
            return Err(Answer::contradiction(&header));
        }
        let (client, caller, sink) = (self.client.clone(), arrival.caller.clone(), arrival.sink.clone());
        let order = Order { client, caller, id: id.raw().to_owned(), method, era, sink };
        let request = Request { method, params };
        let work = match handshake::unsupported_version(params) {
            Some(body) => ready(Reply { status: StatusCode::BAD_REQUEST, part: Part::Error, body }),
            None if method.name == PING => ready(Reply::result(joint::empty_result(era))),
            None => {
                self.meet(request);
                match names::is_for_one_server(request) {
                    true => self.call(&order, request, arrival)?,
                    false => self.joint_work(&order, request)?,
                }
            }
        };
        self.start(order, work);
        Ok(())
    }

    /// Notes what the client says of itself in its first request, or in a handshake that starts over.
    fn meet(&self, request: Request) {
        let is_opening = request.method.name == INITIALIZE;
        let mut introduction = locked(&self.client.introduction);
        if is_opening || introduction.is_none() {
            *introduction = Some(Introduction::of(request.params));
            drop(introduction);
            self.members.iter().for_each(|member| member.stop());
        }
        self.client
            .has_begun
            .send_if_modified(|has_begun| std::mem::replace(has_begun, !is_opening) == is_opening);
    }

    fn call(&self, order: &Order, request: Request, arrival: &Arrival) -> Result<Work, Answer> {
        let routed = self
            .members
            .iter()
            .find_map(|member| Some((member.clone(), member.server.prefix.for_server(request)?)));
        let (member, params) = routed.ok_or_else(|| {
            Answer::invalid("what it names has no server's prefix. Take the name from a list")
        })?;
        let size = u32::try_from(params.len() >> 10).map_or(ROOM, |size| (size + 1).min(ROOM));
        let room = member.room.clone().try_acquire_many_owned(size).map_err(|_| too_many())?;
        let waiting = Some((room, self.client.proxy.limits.budget.requests.charge(params.len())));
        let headers = arrival
            .headers
            .as_ref()
            .map(|headers| joint::headers_for_server(headers, request.method, &params));
        member.run_for(&order.caller);
        let call = Call {
            order: order.clone(),
            member: member.clone(),
            params,
            headers,
            parked: self.parked.clone(),
            waiting,
        };
        Ok(Box::pin(async move {
            call.run().await.map_err(|cause| {
                let text = format!("The call failed: {} is not available, because {cause}.", member.name());
                (member.server.proxy.clone(), Answer::failed(&text))
            })
        }))
    }

    /// The work for a request that concerns all servers.
    fn joint_work(&self, order: &Order, request: Request) -> Result<Work, Answer> {
        let place = self.joint_places.clone().try_acquire_owned().map_err(|_| too_many())?;
        let (order, members) = (order.clone(), self.members.clone());
        members.iter().for_each(|member| member.run_for(&order.caller));
        let with_members = |each: Vec<Option<String>>| {
            self.members
                .iter()
                .zip(each)
                .filter_map(|(member, params)| Some((member.clone(), params?)))
                .collect()
        };
        let work: Pin<Box<dyn Future<Output = Reply> + Send>> = match Listing::of(request.method) {
            Some(listing) => {
                let each = for_servers(request, members.iter().map(|member| member.name()));
                let each =
                    each.ok_or_else(|| Answer::invalid("its cursor is not one that the proxy gave"))?;
                Box::pin(lists::joined(order, listing, with_members(each)))
            }
            None if request.method.purpose == Purpose::Listen => {
                let own =
                    |member: &Arc<Member>| member.server.prefix.subscription_for_server(request.params?);
                let parts = with_members(members.iter().map(own).collect());
                Box::pin(listen::listen(order, members, parts))
            }
            None if request.method.name == SET_LEVEL => {
                let level = handshake::level_in(request.params)
                    .ok_or_else(|| Answer::invalid("it names no level"))?;
                locked(&self.client.introduction).get_or_insert_default().log_level = Some(level);
                for greeted in members.iter().filter_map(|member| member.current()) {
                    let caller = order.caller.clone();
                    tokio::spawn(async move { greeted.set_log_level(&caller).await });
                }
                Box::pin(std::future::ready(Reply::result(joint::empty_result(order.era))))
            }
            None => Box::pin(welcome(order, members)),
        };
        Ok(Box::pin(async move {
            let _place = place;
            Ok(work.await)
        }))
    }

    /// Does the work unless it is cancelled, and answers the client.
    fn start(self: &Arc<Self>, order: Order, work: Work) {
        let (serial, (_wanted, unwanted)) = (self.client.serial(), oneshot::channel());
        let open =
            Open { id: order.id.clone(), is_endless: order.method.purpose == Purpose::Listen, _wanted };
        self.open.send_modify(|all| _ = all.insert(serial, open));
        let hub = self.clone();
        tokio::spawn(async move {
            let Order { client, caller, id, method, sink, .. } = order;
            let outcome = tokio::select! {
                biased;
                outcome = work => Some(outcome),
                _ = unwanted => None,
                // Without a session, closing a call's stream cancels it.
                () = sink.closed(), if client.stream.is_none() => None,
                () = client.ended() => Some(Ok(Reply::failed(&hub.ending().unwrap_or_default()))),
            };
            match outcome {
                Some(Ok(Reply { status, part, body })) => {
                    _ = sink.send(client.outgoing(message::response(&id, part, &body), Some(status))).await;
                }
                Some(Err((proxy, answer))) => {
                    let request = joint::message(Some(&id), method.name, "{}");
                    let (request, arrival) = (reread(&request).ok(), Arrival { caller, headers: None, sink });
                    arrival
                        .refuse_in_turn(&proxy, &client.id, request.as_ref().map(|own| own.root()), answer)
                        .await;
                }
                None => _ = sink.send(client.outgoing(String::new(), Some(StatusCode::OK))).await,
            }
            hub.open.send_modify(|all| _ = all.remove(&serial));
        });
    }
}

/// Answers the client's handshake with what the servers offer that have started in time.
async fn welcome(order: Order, members: Vec<Arc<Member>>) -> Reply {
    let mut all = Vec::new();
    for member in &members {
        all.extend(member.started_in_time(&order.caller).await.map(|greeted| (member.name(), greeted)));
    }
    let all: Vec<_> =
        all.iter().filter_map(|(name, own)| Some((*name, own.era, reread(&own.handshake).ok()?))).collect();
    let all: Vec<_> = all.iter().map(|(name, era, result)| (*name, *era, result.root())).collect();
    Reply::result(order.client.introduction().welcome(order.era, &all))
}
