//! What the data folder knows of the bench: which daemon has the devices, and what calibration found.

use std::collections::BTreeMap;
use std::fs::File;
use std::io::Write;
use std::net::{IpAddr, Ipv4Addr, Ipv6Addr, SocketAddr};
use std::time::Duration;

use super::{Error, Store, at, if_found, read_json, to_json};
use crate::durable;
use crate::turntable::{Calibration, Kind};

const DAEMON: &str = "daemon.json";
const MOTOR: &str = "turntable.lock";
const CALIBRATIONS: &str = "turntable.json";

/// A locked file that says that this process has some device. The lock ends with the process, however that ends.
pub struct Claim {
    file: File,
    length: u64,
}

impl Claim {
    /// Another process has asked this one to let go.
    pub fn is_revoked(&self) -> bool {
        self.file.metadata().is_ok_and(|metadata| metadata.len() != self.length)
    }
}

impl Store {
    /// While the claim lives, [`Self::daemon`] gives this address. `None` if another daemon has announced itself.
    pub fn announce(&self, address: SocketAddr) -> Result<Option<Claim>, Error> {
        self.claim(DAEMON, &to_json(&address))
    }

    /// The address of the daemon that is running on this folder.
    pub fn daemon(&self) -> Option<SocketAddr> {
        let address: SocketAddr =
            self.is_claimed(DAEMON).then(|| read_json(&self.root().join(DAEMON)).ok())??;
        let loopback =
            if address.is_ipv4() { IpAddr::from(Ipv4Addr::LOCALHOST) } else { Ipv6Addr::LOCALHOST.into() };
        // A token goes to this address, so it has to be one of this machine's.
        let is_local = std::net::UdpSocket::bind((address.ip(), 0)).is_ok();
        is_local
            .then(|| if address.ip().is_unspecified() { (loopback, address.port()).into() } else { address })
    }

    /// For a command that moves the turntable itself. `None` if another one is doing so.
    pub fn claim_motor(&self) -> Result<Option<Claim>, Error> {
        self.claim(MOTOR, b"")
    }

    /// For the process that shares this folder with a fleet. `None` if another one does.
    pub fn claim_fleet(&self) -> Result<Option<Claim>, Error> {
        self.claim("fleet.lock", b"")
    }

    /// Whether a process is driving the turntable.
    pub fn is_motor_claimed(&self) -> bool {
        self.is_claimed(MOTOR)
    }

    /// Asks the command that has claimed the motor to stop it.
    pub fn revoke_motor(&self) -> Result<(), Error> {
        let path = self.root().join(MOTOR);
        File::options()
            .append(true)
            .open(&path)
            .and_then(|mut file| file.write_all(b"stop\n"))
            .map_err(at(&path))
    }

    fn claim(&self, name: &str, content: &[u8]) -> Result<Option<Claim>, Error> {
        let (_writer, path) = (self.writer()?, self.root().join(name));
        let mut file = File::options().append(true).create(true).open(&path).map_err(at(&path))?;
        // Whoever is only looking holds the lock for an instant.
        if !(0..3)
            .any(|_| file.try_lock().inspect_err(|_| std::thread::sleep(Duration::from_millis(20))).is_ok())
        {
            return Ok(None);
        }
        file.set_len(0).and_then(|()| file.write_all(content)).map_err(at(&path))?;
        Ok(Some(Claim { file, length: content.len() as u64 }))
    }

    fn is_claimed(&self, name: &str) -> bool {
        File::open(self.root().join(name)).is_ok_and(|file| file.try_lock_shared().is_err())
    }

    /// What was measured for this kind of turntable, if it has been calibrated.
    pub fn calibration(&self, kind: Kind) -> Result<Option<Calibration>, Error> {
        Ok(self.calibrations()?.remove(&kind))
    }

    /// Replaces that of this kind, and keeps the others.
    pub fn set_calibration(&self, kind: Kind, calibration: Calibration) -> Result<(), Error> {
        let (_writer, path) = (self.writer()?, self.root().join(CALIBRATIONS));
        let mut calibrations = self.calibrations()?;
        calibrations.insert(kind, calibration);
        durable::replace(&path, &to_json(&calibrations)).map_err(at(&path))
    }

    fn calibrations(&self) -> Result<BTreeMap<Kind, Calibration>, Error> {
        Ok(if_found(read_json(&self.root().join(CALIBRATIONS)))?.unwrap_or_default())
    }
}
