//! What the data folder knows of the bench: which daemon has the devices, and what calibration found.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::net::SocketAddr;
use std::time::Duration;

use super::{Error, Store, at, read_json, to_json};
use crate::durable;
use crate::turntable::{Calibration, Kind};

const DAEMON: &str = "daemon.json";
const CALIBRATIONS: &str = "turntable.json";

/// While this lives, [`Store::daemon`] gives the daemon's address. The lock ends with the process, however that ends.
pub struct Presence(#[expect(dead_code, reason = "it holds the lock")] File);

impl Store {
    /// `None` if another daemon has announced itself.
    pub fn announce(&self, address: SocketAddr) -> Result<Option<Presence>, Error> {
        let _writer = self.writer()?;
        let path = self.root().join(DAEMON);
        let mut file = File::options().append(true).create(true).open(&path).map_err(at(&path))?;
        // A command that is looking for a daemon holds the lock for an instant.
        if !(0..3)
            .any(|_| file.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(20))).is_ok())
        {
            return Ok(None);
        }
        file.set_len(0).and_then(|()| file.write_all(&to_json(&address))).map_err(at(&path))?;
        Ok(Some(Presence(file)))
    }

    /// The address of the daemon that is running on this folder.
    pub fn daemon(&self) -> Option<SocketAddr> {
        let path = self.root().join(DAEMON);
        File::open(&path).ok()?.try_lock_shared().err()?;
        read_json(&path).ok().filter(|address: &SocketAddr| address.ip().is_loopback())
    }

    pub fn calibration(&self, kind: Kind) -> Result<Option<Calibration>, Error> {
        Ok(self.calibrations()?.remove(&kind))
    }

    pub fn set_calibration(&self, kind: Kind, calibration: Calibration) -> Result<(), Error> {
        let (_writer, path) = (self.writer()?, self.root().join(CALIBRATIONS));
        let mut calibrations = self.calibrations()?;
        calibrations.insert(kind, calibration);
        durable::replace(&path, &to_json(&calibrations)).map_err(at(&path))
    }

    fn calibrations(&self) -> Result<BTreeMap<Kind, Calibration>, Error> {
        match read_json(&self.root().join(CALIBRATIONS)) {
            Err(error) if error.is_not_found() => Ok(BTreeMap::new()),
            calibrations => calibrations,
        }
    }
}
