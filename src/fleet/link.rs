//! The connection to NATS, and the buckets on it.

use std::sync::atomic::{AtomicU64, Ordering};
use std::sync::{Arc, OnceLock};
use std::time::Duration;

use anyhow::{Context, ensure};
use async_nats::connection::State;
use async_nats::jetstream::{self, kv, object_store, stream};
use async_nats::{Client, ConnectOptions, Event, ServerAddr};
use parking_lot::Mutex;
use tokio::runtime::Runtime;

use super::Settings;
use crate::name::Name;

/// A server that takes longer than this over anything is taken to be gone.
pub(super) const PATIENCE: Duration = Duration::from_secs(4);

pub(super) struct Link {
    pub station: Name,
    settings: Settings,
    servers: Vec<ServerAddr>,
    /// It is taken only to be shut down.
    runtime: Option<Runtime>,
    shared: Arc<Shared>,
}

#[derive(Default)]
struct Shared {
    client: OnceLock<Client>,
    /// Why there is no connection.
    fault: Mutex<Option<String>>,
    connections: AtomicU64,
}

impl Link {
    pub fn new(settings: &Settings) -> anyhow::Result<Self> {
        let is_plain = |byte: u8| byte.is_ascii_alphanumeric() || b"-_".contains(&byte);
        ensure!(
            !settings.bucket.is_empty() && settings.bucket.bytes().all(is_plain),
            "in the config's [fleet], bucket may hold only letters, digits, - and _"
        );
        ensure!(
            settings.tls_cert.is_some() == settings.tls_key.is_some(),
            "in the config's [fleet], tls_cert and tls_key go together"
        );
        for path in settings.clone().paths_mut() {
            std::fs::File::open(&path).with_context(|| path.display().to_string())?;
        }
        let servers = settings
            .url
            .reveal()
            .split(',')
            .map(|url| url.trim().parse::<ServerAddr>())
            .collect::<Result<Vec<_>, _>>();
        let servers = servers.ok().context(
            "in the config's [fleet], url has to be like nats://host:4222, or several of those with commas between",
        )?;
        let station = settings
            .station
            .clone()
            .map_or_else(|| rustix::system::uname().nodename().to_string_lossy().parse(), Ok)?;
        let runtime = tokio::runtime::Builder::new_multi_thread()
            .worker_threads(1)
            .thread_name("fleet")
            .enable_all()
            .build()?;
        Ok(Self {
            station,
            settings: settings.clone(),
            servers,
            runtime: Some(runtime),
            shared: Arc::default(),
        })
    }

    /// Connects, and returns only once `stopped` resolves. As a task of the runtime, it could panic unnoticed.
    pub fn keep(&self, stopped: impl Future<Output = ()>) {
        let Some(runtime) = &self.runtime else { return };
        let stay = async {
            connect(&self.settings, &self.servers, self.station.as_str(), &self.shared).await;
            std::future::pending().await
        };
        runtime.block_on(async {
            tokio::select! {
                () = stay => {}
                () = stopped => {}
            }
        });
    }

    /// Without a connection it gives the reason, which is `None` until the first try has failed.
    pub fn client(&self) -> Result<&Client, Option<String>> {
        self.shared
            .client
            .get()
            .filter(|client| client.connection_state() == State::Connected)
            .ok_or_else(|| self.shared.fault.lock().clone())
    }

    fn connected(&self) -> anyhow::Result<&Client> {
        self.client().map_err(|fault| anyhow::anyhow!(fault.unwrap_or_else(|| "not yet connected".into())))
    }

    /// Goes up with each new connection.
    pub fn connections(&self) -> u64 {
        self.shared.connections.load(Ordering::SeqCst)
    }

    /// A thread that uses the client holds this, since even dropping a subscription starts a task.
    pub fn enter(&self) -> Option<tokio::runtime::EnterGuard<'_>> {
        self.runtime.as_ref().map(Runtime::enter)
    }

    /// The result of `work`, unless it takes longer than `limit`.
    pub fn within<T>(&self, limit: Duration, work: impl Future<Output = T>) -> Option<T> {
        self.runtime.as_ref()?.block_on(async { tokio::time::timeout(limit, work).await.ok() })
    }

    pub fn wait<T, E: Into<anyhow::Error>>(
        &self,
        work: impl Future<Output = Result<T, E>>,
    ) -> anyhow::Result<T> {
        self.within(PATIENCE, work).context("the server does not answer")?.map_err(Into::into)
    }

    pub fn subject(&self, rest: &str) -> String {
        format!("{}.{rest}", self.settings.bucket)
    }

    /// Names the place where this fleet's data is kept.
    pub fn bucket(&self, suffix: &str) -> String {
        format!("{}{suffix}", self.settings.bucket)
    }

    /// A key-value bucket that keeps the latest value of each key. It is made if it is not there.
    pub fn key_values(&self, suffix: &str, max_age: Duration) -> anyhow::Result<kv::Store> {
        let (context, bucket) = (jetstream::new(self.connected()?.clone()), self.bucket(suffix));
        // `create_key_value` asks for a field that servers before 2.10 do not send.
        let config = stream::Config {
            name: format!("KV_{bucket}"),
            subjects: vec![format!("$KV.{bucket}.>")],
            max_messages_per_subject: 1,
            max_age,
            num_replicas: self.settings.replicas,
            allow_rollup: true,
            deny_delete: true,
            allow_direct: true,
            discard: stream::DiscardPolicy::New,
            ..Default::default()
        };
        self.wait(context.get_or_create_stream(config))
            .context("the bucket could not be opened; the server has to run with -js")?;
        self.wait(context.get_key_value(bucket))
    }

    /// The store of views, and text that differs once it has been emptied or made anew.
    pub fn views(&self) -> anyhow::Result<(object_store::ObjectStore, String)> {
        let (context, bucket) = (jetstream::new(self.connected()?.clone()), self.bucket("-views"));
        let config = object_store::Config {
            bucket: bucket.clone(),
            num_replicas: self.settings.replicas,
            ..Default::default()
        };
        let store = self
            .wait(context.get_object_store(&bucket))
            .or_else(|_| self.wait(context.create_object_store(config)))?;
        let info = self.wait(context.get_stream(format!("OBJ_{bucket}")))?.cached_info().clone();
        Ok((store, format!("{} {}", info.created, info.state.first_sequence.max(1))))
    }
}

impl Drop for Link {
    fn drop(&mut self) {
        // The last owner may be a request, in which waiting for a runtime is not allowed.
        self.runtime.take().into_iter().for_each(Runtime::shutdown_background);
    }
}

/// Once it has connected, the client reconnects by itself.
async fn connect(settings: &Settings, servers: &[ServerAddr], name: &str, shared: &Arc<Shared>) {
    let bare: Vec<String> = servers
        .iter()
        .map(|server| format!("{}://{}:{}", server.scheme(), bracketed(server.host()), server.port()))
        .collect();
    loop {
        let attempt = async {
            Ok::<_, anyhow::Error>(
                options(settings, &servers[0], name, shared.clone()).await?.connect(&bare).await?,
            )
        };
        match attempt.await {
            Ok(client) => {
                shared.client.get_or_init(|| client);
                return;
            }
            Err(error) => {
                *shared.fault.lock() = Some(format!("could not connect to {}: {error}", bare.join(", ")))
            }
        }
        tokio::time::sleep(Duration::from_millis(500)).await;
    }
}

fn bracketed(host: &str) -> String {
    if host.contains(':') { format!("[{host}]") } else { host.into() }
}

async fn options(
    settings: &Settings,
    first: &ServerAddr,
    name: &str,
    shared: Arc<Shared>,
) -> anyhow::Result<ConnectOptions> {
    let note = move |event: Event| {
        match event {
            Event::Connected => _ = shared.connections.fetch_add(1, Ordering::SeqCst),
            Event::Disconnected => *shared.fault.lock() = Some("the connection to the server is lost".into()),
            _ => {}
        }
        std::future::ready(())
    };
    let mut options = ConnectOptions::new()
        .name(name)
        .ping_interval(Duration::from_secs(2))
        .reconnect_delay_callback(|attempts| Duration::from_millis(100 * attempts.min(10) as u64))
        .event_callback(note);
    let [password, token, nkey] =
        [&settings.password, &settings.token, &settings.nkey].map(|secret| Some(secret.as_ref()?.reveal()));
    options = match (settings.user.as_deref().or(first.username()), password.or(first.password())) {
        (Some(user), Some(password)) => options.user_and_password(user.into(), password.into()),
        // In a URL, a user without a password is a token.
        _ => {
            token.or(first.username()).into_iter().fold(options, |options, token| options.token(token.into()))
        }
    };
    options = nkey.into_iter().fold(options, |options, seed| options.nkey(seed.into()));
    if let Some(path) = &settings.credentials_file {
        options = options.credentials_file(path).await.with_context(|| path.display().to_string())?;
    }
    if let Some(path) = &settings.tls_ca {
        options = options.add_root_certificates(path.clone()).require_tls(true);
    }
    if let Some((cert, key)) = settings.tls_cert.clone().zip(settings.tls_key.clone()) {
        options = options.add_client_certificate(cert, key).require_tls(true);
    }
    Ok(options)
}
