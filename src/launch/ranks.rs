//! The ranks of a job on one node. The first to bind a local socket reads the counters; the rest report to it.
//!
//! The socket's name is abstract, so nothing stale survives a crash, and its closing tells that a rank has ended.

use super::command::{Ended, Launch};
use super::family::{Family, GRACE};
use crate::machine::launcher::Launcher;
use crate::record::{Disruptions, Machine, Rank};
use crate::text::stable_hash;
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::Path;
use std::time::{Duration, Instant};

/// How long the leader waits, from its own start, for ranks that the launcher announced but that have not shown up.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same where the launcher does not say how many there are.
const PATIENCE_UNANNOUNCED: Duration = Duration::from_secs(1);
const MESSAGE_LIMIT: u64 = 1 << 20;

/// From a rank to the leader: at its start, at its end, and once nothing of it is left. The last one counts.
#[derive(Clone, Default, serde::Serialize, serde::Deserialize)]
pub struct Report {
    pub rank: Rank,
    pub disruptions: Disruptions,
}

pub enum Role {
    Leader(Leader),
    Follower(Follower),
}

struct Peer {
    pid: u32,
    /// `None` once it has ended.
    stream: Option<UnixStream>,
    /// What has come of the next report.
    received: Vec<u8>,
    report: Option<Report>,
    /// The leader has had its last look at it.
    is_released: bool,
}

impl Peer {
    fn status(&self) -> Option<i32> {
        self.report.as_ref()?.rank.exit_status
    }

    fn is_at_work(&self) -> bool {
        self.stream.is_some() && self.status().is_none()
    }

    fn read(&mut self) {
        let read = self.stream.as_ref().map(|stream| stream.take(MESSAGE_LIMIT).read_to_end(&mut self.received));
        if !matches!(read, Some(Err(error)) if error.kind() == ErrorKind::WouldBlock) {
            self.stream = None;
        }
        while let Some(end) = self.received.iter().position(|&byte| byte == b'\n') {
            let line: Vec<u8> = self.received.drain(..=end).collect();
            self.report = serde_json::from_slice(&line).ok().or(self.report.take());
        }
    }
}

pub struct Leader {
    listener: UnixListener,
    local_size: Option<u32>,
    started: Instant,
    peers: Vec<Peer>,
    /// The address of the markers' board.
    pub board: Option<String>,
}

pub struct Follower {
    stream: UnixStream,
}

/// The leader's answer to a new rank.
pub struct Welcome {
    pub board: Option<String>,
}

/// The peer's process, if it is our own user's: anyone can reach an abstract socket.
fn trusted_pid(stream: &UnixStream) -> Option<u32> {
    let peer = rustix::net::sockopt::socket_peercred(stream).ok()?;
    (peer.uid == rustix::process::geteuid()).then_some(peer.pid.as_raw_pid() as u32)
}

pub fn join(launcher: &Launcher, host: &str, out: Option<&Path>) -> Result<Role> {
    let job = format!(
        "{} {host} {} {:?}",
        rustix::process::geteuid().as_raw(),
        launcher.job_key,
        out.map(std::path::absolute)
    );
    let address = SocketAddr::from_abstract_name(format!("memsat-{}", stable_hash(job.as_bytes())))?;
    let started = Instant::now();
    loop {
        if let Ok(listener) = UnixListener::bind_addr(&address) {
            listener.set_nonblocking(true)?;
            return Ok(Role::Leader(Leader {
                listener,
                local_size: launcher.local_size,
                started,
                peers: Vec::new(),
                board: None,
            }));
        }
        match UnixStream::connect_addr(&address) {
            Ok(stream) => {
                trusted_pid(&stream).context("another user holds this job's local socket; use another --out")?;
                return Ok(Role::Follower(Follower { stream }));
            }
            // The leader has bound the name but does not listen yet.
            Err(_) if started.elapsed() < PATIENCE => std::thread::sleep(Duration::from_millis(5)),
            Err(error) => return Err(error).context("cannot reach the other ranks on this node"),
        }
    }
}

fn send(mut stream: &UnixStream, message: &impl serde::Serialize) {
    // A peer that has gone needs no answer, and the application must not suffer for it.
    let _ = stream.write_all(format!("{}\n", serde_json::json!(message)).as_bytes());
}

/// This process's rank as far as it has got, if its application was started at `started`.
pub fn own_rank(launcher: &Launcher, machine: &Machine, family: &Family, started: Instant) -> Rank {
    let ended = family.ended.last();
    Rank {
        rank: launcher.rank,
        cpus: machine.topology.allowed.clone(),
        seconds: ended.map(|ended| (ended.at - started).saturating_sub(family.paused).as_secs_f64()),
        exit_status: ended.map(|ended| ended.status),
        ..Rank::default()
    }
}

impl Follower {
    /// Waits until the leader is ready to count. `None` if the leader has ended first, so that another must lead.
    pub fn greet(&self, rank: Rank) -> Option<Welcome> {
        send(&self.stream, &Report { rank, ..Report::default() });
        let asked = Instant::now();
        let answer = serde_json::from_str(&self.answer(6 * PATIENCE)).ok();
        // A leader that hangs must not keep the rank from running.
        answer.or((asked.elapsed() >= 5 * PATIENCE).then_some(None)).map(|board| Welcome { board })
    }

    /// Runs this rank's application while the leader watches.
    pub fn run(
        self,
        launcher: &Launcher,
        launch: &Launch,
        wait_children: bool,
        machine: &Machine,
        family: &mut Family,
    ) -> Result<Option<Ended>> {
        let started = Instant::now();
        family.start(launch)?;
        while family.is_at_work(wait_children) {
            family.wait(GRACE);
        }
        let ended = family.ended.last().copied();
        let report = Report { rank: own_rank(launcher, machine, family, started), disruptions: family.disruptions(0) };
        send(&self.stream, &report);
        // Our CPU time goes with us, and a launcher kills the leader as soon as we end badly.
        self.answer(GRACE);
        let leftovers = family.count_leftovers();
        send(&self.stream, &Report { disruptions: family.disruptions(leftovers), ..report });
        Ok(ended)
    }

    /// Empty if none comes.
    fn answer(&self, timeout: Duration) -> String {
        let mut line = String::new();
        if self.stream.set_read_timeout(Some(timeout)).is_ok() {
            let _ = BufReader::new((&self.stream).take(MESSAGE_LIMIT)).read_line(&mut line);
        }
        line
    }
}

impl Leader {
    /// Greets new ranks and takes in reports, without blocking.
    pub fn serve(&mut self) {
        while let Ok((stream, _)) = self.listener.accept() {
            if let Some(pid) = trusted_pid(&stream).filter(|_| stream.set_nonblocking(true).is_ok()) {
                send(&stream, &self.board);
                self.peers.push(Peer {
                    pid,
                    stream: Some(stream),
                    received: Vec::new(),
                    report: None,
                    is_released: false,
                });
            }
        }
        self.peers.iter_mut().for_each(Peer::read);
    }

    pub fn expects_more(&self) -> bool {
        match self.local_size {
            Some(size) => self.peers.len() + 1 < size as usize && self.started.elapsed() < PATIENCE,
            None => self.started.elapsed() < PATIENCE_UNANNOUNCED,
        }
    }

    pub fn has_ranks_at_work(&self) -> bool {
        self.peers.iter().any(Peer::is_at_work)
    }

    /// Whether a rank may still send a report.
    pub fn has_connections(&self) -> bool {
        self.peers.iter().any(|peer| peer.stream.is_some())
    }

    /// The memsats of the other ranks that are still to be looked at.
    pub fn pids(&self) -> Vec<u32> {
        self.peers.iter().filter(|peer| !peer.is_released).map(|peer| peer.pid).collect()
    }

    /// The statuses of the ranks that have ended and are not yet released; `None` for one that was lost.
    pub fn newly_ended(&self) -> Vec<Option<i32>> {
        self.peers.iter().filter(|peer| !peer.is_released && !peer.is_at_work()).map(Peer::status).collect()
    }

    pub fn release_ended(&mut self) {
        for peer in self.peers.iter_mut().filter(|peer| !peer.is_released && !peer.is_at_work()) {
            peer.stream.iter().for_each(|stream| send(stream, &()));
            peer.is_released = true;
        }
    }

    pub fn reports(&self) -> impl Iterator<Item = &Report> {
        self.peers.iter().filter_map(|peer| peer.report.as_ref())
    }
}
