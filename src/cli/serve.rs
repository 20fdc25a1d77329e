use std::net::{SocketAddr, TcpListener};
use std::sync::Arc;

use anyhow::Context as _;
use clap::Args;

use super::naming::NamingFlags;
use super::rig::{Rig, RigFlags};
use super::{Context, MethodFlags, Usage};
use crate::camera::Camera;
use crate::fleet::{self, Fleet, Role};
use crate::library::{Library, Store};
use crate::pipeline::{Pipeline, Station};
use crate::recognise::BadNaming;
use crate::turntable::Drive;
use crate::{http, simd};

#[derive(Args)]
pub(super) struct Arguments {
    #[command(flatten)]
    rig: RigFlags,
    #[command(flatten)]
    daemon: DaemonFlags,
}

#[derive(Args)]
pub(super) struct DaemonFlags {
    /// The address of the dashboard and the API; port 0 takes a free one [default: 127.0.0.1:7340]
    #[arg(long, value_name = "ADDR", value_parser = resolve)]
    listen: Option<SocketAddr>,
    #[command(flatten)]
    pub method: MethodFlags,
    #[command(flatten)]
    pub naming: NamingFlags,
}

fn resolve(address: &str) -> Result<SocketAddr, &'static str> {
    address
        .replacen("localhost:", "127.0.0.1:", 1)
        .parse()
        .map_err(|_| "expected an address and a port, such as 127.0.0.1:7340")
}

impl DaemonFlags {
    pub fn bind(&self, context: &Context) -> anyhow::Result<TcpListener> {
        let address = self.listen.unwrap_or(context.config.server.listen);
        context.config.server.check(address).map_err(Usage)?;
        TcpListener::bind(address)
            .with_context(|| format!("could not listen on {address}; --listen names another address"))
    }
}

pub(super) fn run(context: &Context, Arguments { rig, daemon }: &Arguments) -> anyhow::Result<()> {
    let (rig, store) = (Rig::new(context, rig), context.store()?);
    let (camera, turntable) = (rig.own_camera()?, rig.own_turntable(&store)?);
    serve(
        context,
        daemon,
        store,
        camera,
        turntable.map(Arc::new),
        context.config.fleet.as_ref(),
        daemon.bind(context)?,
    )
}

/// Runs the daemon until it is told to stop.
pub(super) fn serve(
    context: &Context,
    flags: &DaemonFlags,
    store: Store,
    camera: Box<dyn Camera>,
    turntable: Option<Arc<Drive>>,
    fleet: Option<&fleet::Settings>,
    listener: TcpListener,
) -> anyhow::Result<()> {
    let recipe = context.recipe(&flags.method);
    // A damaged model should stop the daemon here, where the user sees it.
    let library = Library::empty(recipe.method()?);
    let naming = flags.naming.over(context.config.naming());
    match naming.check(&**library.method(), &store.labels()?) {
        // The fleet may yet bring it. Until then the log names it.
        Err(BadNaming::NoSuchObject(_)) if fleet.is_some() => {}
        outcome => outcome.map_err(Usage::from)?,
    }
    let claim = store.announce(listener.local_addr()?);
    match &claim {
        Ok(Some(_)) => {}
        Ok(None) => tracing::warn!(
            "another daemon has this data folder, so `record` and `turntable` will go to that one"
        ),
        Err(error) => tracing::warn!("commands will not find this daemon: {error}"),
    }
    let station = Station::new(store, recipe, context.config.station(), &*camera, turntable);
    station.set_naming(naming);
    let mut pipeline = Pipeline::start(&station, camera, library)?;
    let fleet =
        fleet.map(|settings| Fleet::join(settings, Role::Station, &station, &mut pipeline)).transpose()?;
    let url = format!("http://{}", listener.local_addr()?);
    http::serve(&station, listener, &context.config.server, fleet, || {
        tracing::info!(instruction_set = simd::name(), data = %station.store.root().display(), "listening on {url}");
        let _ = context
            .output
            .either(&serde_json::json!({"url": url}), format!("Open {url} to watch. Ctrl-C stops."));
    })?;
    anyhow::ensure!(pipeline.stop(), "a thread of the daemon failed; the log above says why");
    Ok(())
}
