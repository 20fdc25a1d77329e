//! A real `nats-server` on loopback, and a line to it that can be cut.

use std::io::{BufRead, BufReader, Write};
use std::net::{Shutdown, TcpListener, TcpStream};
use std::process::{Child, Command, Stdio};
use std::sync::Arc;

use parking_lot::Mutex;

use crate::bench::eventually;

pub struct Server {
    pub port: u16,
    folder: tempfile::TempDir,
    flags: Vec<String>,
    child: Option<Child>,
}

impl Server {
    pub fn new(flags: &[&str]) -> Self {
        let port = TcpListener::bind("127.0.0.1:0").unwrap().local_addr().unwrap().port();
        let mut server = Self {
            port,
            folder: tempfile::tempdir().unwrap(),
            flags: flags.iter().map(|&flag| flag.into()).collect(),
            child: None,
        };
        server.start();
        server
    }

    pub fn start(&mut self) {
        let mut command = Command::new("nats-server");
        // Debian keeps it in a folder that only root has on its path.
        command.env("PATH", format!("{}:/usr/sbin", std::env::var("PATH").unwrap()));
        command
            .args(["-js", "-a", "127.0.0.1", "-p", &self.port.to_string(), "-sd"])
            .arg(self.folder.path())
            .args(&self.flags);
        self.child = Some(command.stderr(Stdio::null()).spawn().unwrap());
        eventually("the server listened", || TcpStream::connect(("127.0.0.1", self.port)).ok());
    }

    pub fn kill(&mut self) {
        if let Some(mut child) = self.child.take() {
            child.kill().unwrap();
            child.wait().unwrap();
        }
    }

    /// A new server in its place.
    pub fn replace(&mut self) {
        self.kill();
        self.folder = tempfile::tempdir().unwrap();
        self.start();
    }

    /// Says `commands` in NATS's protocol, and gives the lines that come back once the server has taken them.
    pub fn talk(&self, commands: &str) -> impl Iterator<Item = String> + use<> {
        let mut stream = TcpStream::connect(("127.0.0.1", self.port)).unwrap();
        stream.set_read_timeout(Some(std::time::Duration::from_secs(60))).unwrap();
        write!(stream, "CONNECT {{\"verbose\":false}}\r\n{commands}PING\r\n").unwrap();
        let mut lines = BufReader::new(stream)
            .split(b'\n')
            .map(|line| String::from_utf8_lossy(&line.unwrap()).trim().to_owned());
        assert!(lines.any(|line| line == "PONG"));
        lines
    }
}

impl Drop for Server {
    fn drop(&mut self) {
        self.kill();
    }
}

/// Passes connections on to a server.
pub struct Line {
    pub port: u16,
    /// `None` while it is cut.
    streams: Arc<Mutex<Option<Vec<TcpStream>>>>,
}

impl Line {
    pub fn to(server: &Server) -> Self {
        let (listener, target) = (TcpListener::bind("127.0.0.1:0").unwrap(), server.port);
        let line =
            Self { port: listener.local_addr().unwrap().port(), streams: Arc::new(Some(Vec::new()).into()) };
        let streams = line.streams.clone();
        std::thread::spawn(move || {
            for client in listener.incoming().flatten() {
                let mut streams = streams.lock();
                let (Some(streams), Ok(server)) =
                    (streams.as_mut(), TcpStream::connect(("127.0.0.1", target)))
                else {
                    continue;
                };
                for (from, to) in [(&client, &server), (&server, &client)] {
                    let (mut from, mut to) = (from.try_clone().unwrap(), to.try_clone().unwrap());
                    to.set_nodelay(true).unwrap();
                    std::thread::spawn(move || {
                        (std::io::copy(&mut from, &mut to).ok(), to.shutdown(Shutdown::Both).ok())
                    });
                }
                streams.extend([client, server]);
            }
        });
        line
    }

    pub fn cut(&self) {
        self.streams
            .lock()
            .take()
            .into_iter()
            .flatten()
            .for_each(|stream| _ = stream.shutdown(Shutdown::Both));
    }

    pub fn mend(&self) {
        *self.streams.lock() = Some(Vec::new());
    }
}
