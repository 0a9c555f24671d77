//! Judges a request.

use gatewright_eval::json::Json;
use gatewright_mcp::call::{Call, Request, Topic};
use gatewright_mcp::headers::Mirrored;
use gatewright_mcp::message::{self, Denial, UNKNOWN_METHOD, reread};
use gatewright_mcp::method::{Method, Purpose};
use gatewright_mcp::shape::Shape;
use gatewright_mcp::{echo, trace};
use hyper::{HeaderMap, StatusCode};

use super::answer::Answer;
use super::conversation::Conversation;
use super::exchange::Exchange;
use super::files::Usage;
use super::recall::Recall;
use super::rules::RuleSets;
use super::waiting::{Asking, Petition};

const NO_REWRITING: &str = "The policy would rewrite this call, and the gateway cannot.";

impl Exchange {
    /// Judges the request `root`, and gives its parameters if they have changed. `headers` are those that came with
    /// it, if it came by HTTP. A request that needs approval is queued and refused.
    pub async fn admit(
        &mut self,
        conversation: &Conversation,
        root: Json<'_>,
        headers: Option<&HeaderMap>,
    ) -> Result<Option<String>, Answer> {
        self.admit_asking(conversation, root, headers, Asking::Queue).await
    }

    /// As [`admit`](Self::admit), with another way to get an approval.
    pub async fn admit_asking(
        &mut self,
        conversation: &Conversation,
        root: Json<'_>,
        headers: Option<&HeaderMap>,
        asking: Asking<'_>,
    ) -> Result<Option<String>, Answer> {
        let params = root.get("params").and_then(Json::present);
        self.is_modern = message::stated_version(params).is_some();
        self.trace_id = trace::id_of(params);
        self.method = Method::of(&self.method_name)
            .filter(|method| !(conversation.is_shared && method.purpose == Purpose::TaskList));
        let Some(method) = self.method else {
            self.describe(params);
            let status = if self.is_modern { StatusCode::NOT_FOUND } else { StatusCode::OK };
            return Err(Answer::refused(status, UNKNOWN_METHOD, "its method is not known"));
        };
        let restored = self.policy.stand_ins(&self.caller).restore(root);
        let message =
            restored.as_ref().ok().and_then(Option::as_ref).and_then(|restored| reread(&restored.text).ok());
        let request = Request {
            method,
            params: message.as_ref().map_or(params, |message| message.root().get("params")),
        };
        let tasks = self.find_topic(conversation, request);
        self.describe_without_echoes(conversation, request.params);

        if let Some(flaw) = request.flaw() {
            return Err(Answer::invalid(&flaw));
        }
        // The server sees no token, so it cannot tell whose task this is.
        if conversation.is_shared && tasks.contains(&None) {
            return Err(Answer::invalid("there is no such task"));
        }
        let mirrored = Mirrored { method: method.name, params, bindings: &self.bindings(conversation) };
        if let Some(header) = headers.and_then(|headers| mirrored.mismatch(headers, true)) {
            return Err(Answer::contradiction(&header));
        }
        match &restored {
            Ok(restored) => {
                self.addresses = restored.iter().flat_map(|restored| restored.addresses.clone()).collect()
            }
            Err(Denial(reason)) => return Err(self.denied(Denial(reason.clone()))),
        }
        let real = self.with_real_values(conversation, request).map_err(|denial| self.denied(denial))?;
        let real_params = real.as_deref().map(reread).transpose().map_err(|denial| self.denied(denial))?;
        let request =
            Request { method, params: real_params.as_ref().map(|params| params.root()).or(request.params) };
        let calls = request.calls().map_err(Answer::invalid)?;
        if !self.can_rewrite && (real.is_some() || message.is_some()) {
            return Err(self.denied(Denial(NO_REWRITING.into())));
        }
        let edited = if self.policy.rules.remembers && !calls.is_empty() {
            let petition = Petition { written: Request { method, params }, request, calls: &calls };
            // Boxed, so that other requests do not pay for its size.
            Box::pin(self.admit_with_memory(conversation, &petition, asking)).await?
        } else {
            self.judge_request(request, &calls, None).map_err(|denial| self.denied(denial))?
        };
        for address in (Request { method, params }).subscribed().filter_map(Json::as_str) {
            conversation.note_subscription(&address);
        }
        Ok(edited
            .or(real.clone())
            .or_else(|| message.as_ref().and(request.params).map(|params| params.raw().to_owned())))
    }

    /// Takes up a request that was admitted elsewhere, so that its answer can be released. It judges nothing.
    pub fn resume(&mut self, conversation: &Conversation, params: Option<Json>) {
        self.is_modern = message::stated_version(params).is_some();
        self.trace_id = trace::id_of(params);
        self.method = Method::of(&self.method_name);
        if let Some(method) = self.method {
            self.find_topic(conversation, Request { method, params });
            self.keep(Request { method, params });
        }
    }

    /// Sets the topic, and gives the tool of each task that the request names, if the task is known.
    fn find_topic(&mut self, conversation: &Conversation, request: Request) -> Vec<Option<Option<String>>> {
        let tasks: Vec<_> = request.tasks().iter().map(|task| conversation.task(task)).collect();
        self.topic = match (request.method.purpose, tasks.first()) {
            (Purpose::Task, Some(tool)) => Topic::Tool(tool.clone().flatten()),
            _ => request.topic(),
        };
        tasks
    }

    /// A stand-in may have brought a restored value back, which the log must not keep.
    fn describe_without_echoes(&mut self, Conversation { echoes, .. }: &Conversation, params: Option<Json>) {
        self.describe(params);
        if let Some(input) = &mut self.input
            && !echoes.is_empty()
            && let Some(hidden) = reread(input)
                .ok()
                .and_then(|kept| echo::in_parameters(kept.root(), &|text| echoes.hide(text)))
        {
            *input = hidden;
        }
    }

    /// The request's parameters with real values in place of the pseudonyms that a rule restores there.
    fn with_real_values(
        &mut self,
        conversation: &Conversation,
        request: Request,
    ) -> Result<Option<String>, Denial> {
        let RuleSets { all, shown, .. } = &self.policy.rules;
        let tool = self.topic.name().filter(|_| self.purpose() == Some(Purpose::Tool) && shown.is_needed());
        let Some((tool, arguments)) = tool.zip(request.tool_arguments()) else { return Ok(None) };
        let Some(restored) = shown.restore(all, &self.caller, tool, arguments)? else { return Ok(None) };
        conversation.echoes.remember(&restored.values)?;
        self.restored = restored.values;
        request.with_arguments(&[restored.arguments]).map(Some)
    }

    /// Gives the request's parameters if the policy rewrites them.
    pub(super) fn judge_request(
        &mut self,
        request: Request,
        calls: &[Call],
        recall: Option<&Recall>,
    ) -> Result<Option<String>, Denial> {
        let edited = self.judge(recall).admit(request, calls)?;
        let params = edited.as_deref().map(reread).transpose()?;
        let params = params.as_ref().map(|params| params.root()).or(request.params);
        match self.admit_rest(Request { params, ..request }, recall)?.or(edited) {
            Some(_) if !self.can_rewrite => Err(Denial(NO_REWRITING.into())),
            edited => Ok(edited),
        }
    }

    /// Notes what the answer is judged by.
    fn keep(&mut self, request: Request) {
        if matches!(request.method.purpose, Purpose::Resource | Purpose::Completion) {
            self.params = request.params.map(|params| params.raw().to_owned());
        }
        self.files = match (self.topic.name().zip(request.tool_arguments()), request.method.result) {
            (Some((tool, arguments)), _) => Usage::of(tool, arguments),
            (None, Shape::ResourceResult) => request.name().and_then(|address| Usage::of_resource(&address)),
            (None, _) => None,
        };
    }

    /// Judges what a request does with masked files, and the answers that it carries.
    fn admit_rest(&mut self, request: Request, recall: Option<&Recall>) -> Result<Option<String>, Denial> {
        self.keep(request);
        let judge = self.judge(recall);
        if let Some(usage) = &self.files {
            self.policy.files.admit(self.caller.sub.as_deref(), usage, |text| judge.masked(text)).or_else(
                |denial| match judge.takes_tokens() {
                    true => Ok(()),
                    false => Err(denial),
                },
            )?;
        }
        let answers = request.answers().map(|answers| judge.admit_answer(answers)).transpose()?;
        Ok(answers.flatten().map(|answers| request.with_answers(&answers)))
    }
}
