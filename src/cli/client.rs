//! Reaches the devices through the daemon that has them.

use std::io::BufReader;
use std::time::Duration;

use anyhow::Context;
use crossbeam_channel::{Receiver, RecvTimeoutError, bounded};
use serde_json::Value;

use crate::camera::wire::Report;
use crate::camera::{Blind, Camera, Health};
use crate::config::Config;
use crate::frame::Frame;
use crate::library::Store;

#[derive(Clone)]
pub(super) struct Daemon {
    url: String,
    agent: ureq::Agent,
    /// Empty if there is no token.
    authorization: String,
}

impl Daemon {
    /// The one that runs on this data folder.
    pub fn of(store: &Store, config: &Config) -> Option<Self> {
        let agent = ureq::Agent::config_builder().http_status_as_error(false).proxy(None).build().new_agent();
        let authorization =
            config.server.token().map(|token| format!("Bearer {}", token.reveal())).unwrap_or_default();
        Some(Self { url: format!("http://{}/api/v1", store.daemon()?), agent, authorization })
    }

    pub fn get(&self, route: &str) -> anyhow::Result<Value> {
        Ok(serde_json::from_reader(self.open(route)?)?)
    }

    /// Null if the reply is empty.
    pub fn post(&self, route: &str, body: &Value) -> anyhow::Result<Value> {
        let reply = self
            .agent
            .post(format!("{}/{route}", self.url))
            .header("authorization", &self.authorization)
            .content_type("application/json")
            .send(body.to_string());
        Ok(serde_json::from_reader(self.body(reply)?).unwrap_or_default())
    }

    fn open(&self, route: &str) -> anyhow::Result<ureq::BodyReader<'static>> {
        self.body(
            self.agent
                .get(format!("{}/{route}", self.url))
                .header("authorization", &self.authorization)
                .call(),
        )
    }

    fn body(
        &self,
        reply: Result<ureq::http::Response<ureq::Body>, ureq::Error>,
    ) -> anyhow::Result<ureq::BodyReader<'static>> {
        let reply = reply.with_context(|| format!("the daemon at {} does not answer", self.url))?;
        anyhow::ensure!(
            reply.status() != ureq::http::StatusCode::UNAUTHORIZED,
            "the daemon wants its token; give it as WHATSIT_TOKEN, or as `token` in the config's [server]"
        );
        let (is_success, body) = (reply.status().is_success(), reply.into_body().into_reader());
        if is_success {
            return Ok(body);
        }
        let problem: Value = serde_json::from_reader(body).unwrap_or_default();
        anyhow::bail!("{}", problem["detail"].as_str().unwrap_or("the daemon refused"))
    }

    pub fn camera(&self) -> anyhow::Result<Remote> {
        let mut input = BufReader::new(self.open("camera/frames")?);
        let (sender, reports) = bounded(2);
        std::thread::spawn(move || {
            std::iter::from_fn(|| Report::read(&mut input).ok())
                .try_for_each(|report| sender.send(report).ok())
        });
        Ok(Remote { reports, frames_lost: 0 })
    }
}

/// The daemon's camera.
pub(super) struct Remote {
    reports: Receiver<Report>,
    frames_lost: u64,
}

impl Camera for Remote {
    fn name(&self) -> String {
        "the daemon's camera".into()
    }

    fn health(&self) -> Health {
        Health { frames_lost: self.frames_lost, ..Health::default() }
    }

    fn next_frame(&mut self) -> Result<Option<Frame>, Blind> {
        match self.reports.recv_timeout(Duration::from_millis(100)) {
            Ok(Report::Frame(frame, counters)) => {
                self.frames_lost += counters.lost;
                Ok(Some(frame))
            }
            Ok(Report::Fault(reason)) => Err(Blind(reason)),
            Ok(Report::Opened(_)) | Err(RecvTimeoutError::Timeout) => Ok(None),
            Err(RecvTimeoutError::Disconnected) => Err(Blind("the daemon has stopped".into())),
        }
    }
}
