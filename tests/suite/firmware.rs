//! Turntable controllers behind a pseudo-terminal, each with its firmware's quirks.

use std::collections::VecDeque;
use std::fs::File;
use std::io::{ErrorKind, Read, Write};
use std::path::{Path, PathBuf};
use std::sync::Arc;
use std::time::{Duration, Instant};

use parking_lot::{Mutex, MutexGuard};
use rustix::pty::{OpenptFlags, grantpt, openpt, ptsname, unlockpt};

#[derive(Clone, Copy, Debug, PartialEq)]
pub enum Firmware {
    Grbl,
    /// Boots in alarm, and has had its banner changed.
    FluidNc,
    Marlin,
    Horus,
    /// `TURN n`, `DONE` and `STOP`.
    Sketch,
}

#[derive(Default)]
pub struct Board {
    pub position: f64,
    pub target: f64,
    /// Caps the speed, as GRBL's `$110` does.
    pub top_speed: Option<f64>,
    /// Says nothing, but still listens.
    pub is_mute: bool,
    pub is_unplugged: bool,
    pub is_alarmed: bool,
    /// Refusals, and resets in motion.
    pub complaints: Vec<String>,
    pub boots: u32,
    speed: f64,
    /// Where the firmware counts from.
    origin: f64,
    is_relative: bool,
    has_soft_endstops: bool,
    is_energised: bool,
    held_since: Option<Instant>,
    /// Said once the motion is over. No line is read until then.
    owed: Option<&'static str>,
    lines: VecDeque<String>,
    partial: String,
    output: String,
}

impl Board {
    pub fn is_moving(&self) -> bool {
        self.position != self.target
    }

    pub fn say(&mut self, line: &str) {
        self.output += &format!("{line}\r\n");
    }

    /// As a limit switch does.
    pub fn halt_with(&mut self, line: &str) {
        (self.target, self.is_alarmed, self.owed) = (self.position, true, None);
        self.say(line);
    }

    fn restart(&mut self, firmware: Firmware) {
        self.is_alarmed |= firmware == Firmware::FluidNc;
        (self.target, self.origin, self.held_since, self.owed) = (self.position, self.position, None, None);
        (self.is_relative, self.has_soft_endstops, self.is_energised) = (false, true, false);
        self.lines.clear();
        self.say(match firmware {
            Firmware::Grbl => "\r\nGrbl 1.1h ['$' for help]",
            Firmware::FluidNc => "[MSG:INFO: Connecting to WiFi]",
            Firmware::Marlin => "start\r\necho: Last Updated: 2023-07-20",
            Firmware::Horus => "\r\nHorus 0.2 ['$' for help]",
            Firmware::Sketch => "my turntable",
        });
    }

    fn refuse(&mut self, line: &str, answer: &str) {
        self.complaints.push(format!("{line}: {answer}"));
        self.say(answer);
    }

    fn take_byte(&mut self, firmware: Firmware, byte: char) {
        let is_grbl = [Firmware::Grbl, Firmware::FluidNc, Firmware::Horus].contains(&firmware);
        let is_braking = self.held_since.is_none_or(|since| since.elapsed() < Duration::from_millis(100))
            && self.is_moving();
        match byte {
            '?' if is_grbl => {
                let state = match (self.is_alarmed, self.held_since.is_some(), is_braking) {
                    (true, ..) => "Alarm",
                    (_, true, true) => "Hold:1",
                    (_, true, false) => "Hold:0",
                    (_, false, true) => "Run",
                    (_, false, false) => "Idle",
                };
                self.say(&format!("<{state}|MPos:{:.3},0.000,0.000|FS:0,0>", self.position - self.origin));
            }
            '!' if is_grbl => self.held_since = self.held_since.or(Some(Instant::now())),
            '\x18' if is_grbl => {
                if is_braking {
                    self.is_alarmed = true;
                    self.refuse("reset in motion", "ALARM:3");
                }
                self.restart(firmware);
            }
            '\n' | '\r' => match std::mem::take(&mut self.partial).as_str() {
                "M410" | "STOP" => {
                    self.target = self.position;
                    self.lines.push_back(String::new());
                }
                line => self.lines.push_back(line.into()),
            },
            _ => self.partial.push(byte),
        }
    }

    fn take_line(&mut self, firmware: Firmware, line: &str) {
        let value =
            |letter: char| line.split(' ').find_map(|word| word.strip_prefix(letter)?.parse::<f64>().ok());
        match (firmware, line.split(' ').next().unwrap()) {
            (Firmware::Sketch, "TURN") => {
                (self.target, self.speed, self.owed) =
                    (self.position + f64::from(line[5..].parse::<i32>().unwrap()), 400.0, Some("DONE"));
                return self.say("turning");
            }
            (Firmware::Sketch, _) => return,
            (_, "$X") => self.is_alarmed = false,
            (_, word) if self.is_alarmed && !word.is_empty() => return self.refuse(line, "error:9"),
            (Firmware::Horus, "G50") => self.origin = self.position,
            (Firmware::Horus, "M17" | "M18") => self.is_energised = line == "M17",
            (Firmware::Horus, "G1") if self.is_energised => {
                (self.target, self.speed, self.owed) =
                    (self.origin + value('X').unwrap(), value('F').unwrap(), Some("ok"));
                return;
            }
            (Firmware::Horus, _) => return self.refuse(line, "error: Unsupported command"),
            (_, "G1") => {
                self.target = value('X').unwrap() + if self.is_relative { self.target } else { self.origin };
                self.speed = value('F').unwrap() / 60.0;
                if firmware == Firmware::Marlin && self.has_soft_endstops {
                    self.target = self.target.clamp(self.origin, self.origin + 200.0);
                }
            }
            (Firmware::Marlin, "M211") => self.has_soft_endstops = false,
            (Firmware::Marlin, "M400") | (Firmware::Grbl | Firmware::FluidNc, "G4") => {
                self.owed = Some("ok");
                return;
            }
            (_, "G21" | "G90" | "G91" | "") => {
                self.is_relative = (self.is_relative || line.contains("G91")) && !line.contains("G90")
            }
            _ => return self.refuse(line, "error:20"),
        }
        self.say("ok");
    }

    fn run_for(&mut self, firmware: Firmware, secs: f64) {
        let reach = if self.held_since.is_some() {
            0.0
        } else {
            self.speed.min(self.top_speed.unwrap_or(f64::MAX)) * secs
        };
        self.position = self.target.clamp(self.position - reach, self.position + reach);
        if let Some(answer) = self.owed.take_if(|_| self.position == self.target) {
            self.say(answer);
        }
        while self.owed.is_none()
            && let Some(line) = self.lines.pop_front()
        {
            self.take_line(firmware, &line);
        }
    }
}

pub struct Controller {
    pub port: PathBuf,
    pub board: Arc<Mutex<Board>>,
}

impl Controller {
    /// `port` becomes a link to the terminal.
    pub fn plug_in(firmware: Firmware, port: &Path) -> Self {
        let master = openpt(OpenptFlags::RDWR | OpenptFlags::NOCTTY | OpenptFlags::CLOEXEC).unwrap();
        grantpt(&master).and_then(|()| unlockpt(&master)).unwrap();
        let terminal = ptsname(&master, Vec::new()).unwrap().into_string().unwrap();
        // From its first closing on, reading tells whether anyone has the terminal open.
        drop(
            rustix::fs::open(&terminal, rustix::fs::OFlags::NOCTTY | rustix::fs::OFlags::CLOEXEC, 0.into())
                .unwrap(),
        );
        rustix::fs::fcntl_setfl(&master, rustix::fs::OFlags::NONBLOCK).unwrap();
        let _ = std::fs::remove_file(port);
        std::os::unix::fs::symlink(terminal, port).unwrap();
        let board = Arc::<Mutex<Board>>::default();
        let shared = board.clone();
        std::thread::spawn(move || serve(firmware, File::from(master), &shared));
        Self { port: port.into(), board }
    }

    pub fn board(&self) -> MutexGuard<'_, Board> {
        self.board.lock()
    }
}

impl Drop for Controller {
    fn drop(&mut self) {
        self.board().is_unplugged = true;
    }
}

fn serve(firmware: Firmware, mut master: File, board: &Mutex<Board>) {
    let (mut opened, mut is_up, mut last_tick, mut last_busy) =
        (None::<Instant>, false, Instant::now(), Instant::now());
    while !board.lock().is_unplugged {
        std::thread::sleep(Duration::from_millis(2));
        let (mut board, mut bytes) = (board.lock(), [0; 256]);
        match master.read(&mut bytes) {
            Err(error) if error.kind() != ErrorKind::WouldBlock => (opened, is_up) = (None, false),
            // Opening the port resets the board, whose bootloader swallows whatever comes.
            _ if !is_up => {
                if opened.get_or_insert_with(Instant::now).elapsed() > Duration::from_millis(200) {
                    (is_up, board.boots) = (true, board.boots + 1);
                    board.restart(firmware);
                }
            }
            count => {
                bytes[..count.unwrap_or(0)].iter().for_each(|&byte| board.take_byte(firmware, byte.into()))
            }
        }
        // A motor runs on when the port is closed.
        board.run_for(firmware, std::mem::replace(&mut last_tick, Instant::now()).elapsed().as_secs_f64());
        if firmware == Firmware::Marlin
            && board.owed.is_some()
            && last_busy.elapsed() > Duration::from_secs(1)
        {
            last_busy = Instant::now();
            board.say("echo:busy: processing");
        }
        let output = std::mem::take(&mut board.output);
        if is_up && !board.is_mute {
            let _ = master.write_all(output.as_bytes());
        }
    }
}
