//! What a station tells the others: that it is there, and what it sees.

use std::time::{Duration, SystemTime};

use futures_util::StreamExt;
use serde::{Deserialize, Serialize};

use super::link::Link;
use super::{Fleet, Role, rest};
use crate::name::Name;
use crate::pipeline::Station;

const BUCKET: &str = "-stations";
const HEARTBEAT: Duration = Duration::from_secs(5);
const FORGOTTEN: Duration = Duration::from_secs(7 * 86_400);
const MOST_MEMBERS: usize = 10_000;

/// A station or a worker, as it last announced itself.
#[derive(Serialize, Deserialize, utoipa::ToSchema)]
#[schema(as = FleetMember)]
pub(crate) struct Member {
    pub name: Name,
    pub role: Role,
    pub online: bool,
    #[serde(with = "humantime_serde")]
    #[schema(value_type = String, format = DateTime)]
    pub last_seen: SystemTime,
    /// Of whatsit.
    pub version: String,
    pub objects: usize,
    pub has_model: bool,
}

pub(super) fn announce(fleet: &Fleet, station: &Station) {
    let link = &fleet.link;
    let place = (
        rustix::system::uname().nodename().to_owned(),
        std::path::absolute(station.store.root()).ok(),
        fleet.role,
        &link.station,
    );
    let key = blake3::hash(format!("{place:?}").as_bytes()).to_hex();
    let beat = |online: bool| {
        let member = Member {
            name: link.station.clone(),
            role: fleet.role,
            online,
            last_seen: SystemTime::now(),
            version: env!("CARGO_PKG_VERSION").into(),
            objects: station.object_count(),
            has_model: station.has_model(),
        };
        link.wait(link.key_values(BUCKET, FORGOTTEN)?.put(&key[..24], serde_json::to_vec(&member)?.into()))
    };
    while rest(station, if beat(true).is_ok() { HEARTBEAT } else { Duration::from_millis(200) }) {}
    let _ = beat(false);
}

pub(super) fn list(link: &Link) -> anyhow::Result<Vec<Member>> {
    let bucket = link.key_values(BUCKET, FORGOTTEN)?;
    let mut entries = Vec::new();
    if bucket.stream.cached_info().state.messages > 0 {
        let mut watch = link.wait(bucket.watch_with_history(">"))?.take(MOST_MEMBERS);
        while let Some(entry) = link.wait(async { watch.next().await.transpose() })? {
            let is_last = entry.seen_current;
            entries.push(entry);
            if is_last {
                break;
            }
        }
    }
    // The server's clock decides, since the stations' may differ. This station's own heartbeat is among the latest.
    let now = entries.iter().map(|entry| entry.created).max();
    let member = |entry: &async_nats::jetstream::kv::Entry| {
        let member: Member = serde_json::from_slice(&entry.value).ok()?;
        Some(Member { online: member.online && now? - entry.created < 3 * HEARTBEAT, ..member })
    };
    let mut members: Vec<Member> = entries.iter().filter_map(member).collect();
    members.sort_by(|a, b| a.name.cmp(&b.name));
    Ok(members)
}

/// Those from a time without a connection follow when it is back, as far as the station still has them.
pub(super) fn publish_events(fleet: &Fleet, station: &Station) {
    let (link, mut log, mut sent) = (&fleet.link, station.events.subscribe(), 0);
    let name = link.station.as_str().replace(|letter: char| !letter.is_alphanumeric() && letter != '-', "_");
    while !station.is_stopping() {
        let next = async { log.wait_for(|log| log.after(sent).is_some()).await.ok()?.after(sent) };
        let Some(event) = link.within(Duration::from_millis(100), next).flatten() else { continue };
        let mut body = serde_json::json!(event);
        body["station"] = link.station.as_str().into();
        let subject = link.subject(&format!("events.{name}.{}", event.kind.name()));
        match link.client().map(|client| link.wait(client.publish(subject, body.to_string().into()))) {
            Ok(Ok(())) => sent = event.id,
            _ => _ = rest(station, Duration::from_millis(200)),
        }
    }
}
