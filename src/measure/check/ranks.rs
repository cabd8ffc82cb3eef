//! The ranks of a job on one node. The first to bind a local socket reads the counters; the rest report to it.
//!
//! The socket's name is abstract, so nothing stale survives a crash, and its closing tells that a rank has ended.

use super::family::{Family, Launch};
use super::markers;
use super::system::Inherited;
use crate::machine::launcher::Launcher;
use crate::record::{Machine, Rank};
use crate::text::stable_hash;
use anyhow::{Context, Result};
use std::io::{BufRead, BufReader, ErrorKind, Read, Write};
use std::os::linux::net::SocketAddrExt;
use std::os::unix::net::{SocketAddr, UnixListener, UnixStream};
use std::path::{Path, PathBuf};
use std::time::{Duration, Instant};

/// How long the leader waits, from its own start, for ranks that the launcher announced but that have not shown up.
const PATIENCE: Duration = Duration::from_secs(10);
/// The same where the launcher does not say how many there are.
const PATIENCE_UNANNOUNCED: Duration = Duration::from_secs(1);
const MESSAGE_LIMIT: u64 = 1 << 20;

/// The marker library and the board that all ranks of a node share.
pub type MarkerFiles = Option<(PathBuf, PathBuf)>;

pub enum Role {
    Leader(Leader),
    Follower(Follower),
}

struct Peer {
    pid: u32,
    /// `None` once it has ended.
    stream: Option<UnixStream>,
    received: Vec<u8>,
}

pub struct Leader {
    listener: UnixListener,
    local_size: Option<u32>,
    started: Instant,
    peers: Vec<Peer>,
    pub markers: MarkerFiles,
}

pub struct Follower {
    stream: UnixStream,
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
                markers: None,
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

impl Follower {
    /// Runs this rank's application while the leader watches, and returns its status.
    pub fn run(
        self,
        launcher: &Launcher,
        mut launch: Launch,
        machine: &Machine,
        inherited: Inherited,
        wait_children: bool,
    ) -> Result<i32> {
        if let Some((library, board)) = self.markers()? {
            launch.environment.extend(markers::environment(&library, &board, launcher.rank));
        }
        let mut rank = Rank { rank: launcher.rank, cpus: machine.topology.allowed.clone(), ..Rank::default() };
        // The last report counts; this one stands if we are killed.
        send(&self.stream, &rank);
        let (mut family, started) = (Family::new(inherited), Instant::now());
        family.start(&launch)?;
        family.wait_for_all(wait_children);
        if let Some(ended) = family.ended.pop() {
            rank.exit_status = Some(ended.status);
            rank.seconds = Some((ended.at - started).as_secs_f64());
        }
        send(&self.stream, &rank);
        Ok(rank.exit_status.unwrap_or(1))
    }

    /// Waits until the leader is ready to count.
    fn markers(&self) -> Result<MarkerFiles> {
        let mut line = String::new();
        self.stream.set_read_timeout(Some(6 * PATIENCE))?;
        let _ = BufReader::new((&self.stream).take(MESSAGE_LIMIT)).read_line(&mut line);
        serde_json::from_str(&line)
            .ok()
            .context("the rank that reads this node's counters failed to start; see its message")
    }
}

impl Leader {
    /// Greets new ranks and takes in reports, without blocking.
    pub fn serve(&mut self) {
        while let Ok((stream, _)) = self.listener.accept() {
            if let Some(pid) = trusted_pid(&stream).filter(|_| stream.set_nonblocking(true).is_ok()) {
                send(&stream, &self.markers);
                self.peers.push(Peer { pid, stream: Some(stream), received: Vec::new() });
            }
        }
        for peer in &mut self.peers {
            let read = peer.stream.as_ref().map(|stream| stream.take(MESSAGE_LIMIT).read_to_end(&mut peer.received));
            if !matches!(read, Some(Err(error)) if error.kind() == ErrorKind::WouldBlock) {
                peer.stream = None;
            }
        }
    }

    pub fn expects_more(&self) -> bool {
        match self.local_size {
            Some(size) => self.peers.len() + 1 < size as usize && self.started.elapsed() < PATIENCE,
            None => self.started.elapsed() < PATIENCE_UNANNOUNCED,
        }
    }

    /// The memsats of the other ranks that still run.
    pub fn pids(&self) -> Vec<u32> {
        self.peers.iter().filter(|peer| peer.stream.is_some()).map(|peer| peer.pid).collect()
    }

    pub fn ranks(&self) -> Vec<Rank> {
        let last_report =
            |peer: &Peer| serde_json::Deserializer::from_slice(&peer.received).into_iter().map_while(Result::ok).last();
        self.peers.iter().filter_map(last_report).collect()
    }
}
