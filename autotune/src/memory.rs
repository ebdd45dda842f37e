//! How much memory is left, so that a job is refused before it starts and not killed halfway.

use std::io::{self, Read};

use anyhow::{Result, bail};
use fsspmdm::Operator;
use indicatif::HumanBytes;
use sysinfo::{MemoryRefreshKind, ProcessRefreshKind, ProcessesToUpdate, RefreshKind, System};

/// The bytes that this process may still take, and the tightest limit's name.
#[derive(Clone, Copy)]
pub struct Room {
    bytes: u64,
    limit: &'static str,
}

impl Room {
    pub fn now() -> Self {
        let mut room = Self { bytes: u64::MAX, limit: "at all" };
        let system = System::new_with_specifics(RefreshKind::nothing().with_memory(MemoryRefreshKind::everything()));
        // A system that cannot tell may report no memory at all.
        if let Ok(system) = system
            && system.total_memory() > 0
        {
            room.restrict(system.available_memory(), "on this machine");
        }
        if let Some(bytes) = fsspmdm::room_in_control_groups() {
            room.restrict(bytes, "under the control group's limit");
        }
        #[cfg(target_os = "linux")]
        room.restrict_to_process_limits();
        room
    }

    fn restrict(&mut self, bytes: u64, limit: &'static str) {
        if bytes < self.bytes {
            *self = Self { bytes, limit };
        }
    }

    #[cfg(target_os = "linux")]
    fn restrict_to_process_limits(&mut self) {
        use rlimit::Resource;
        let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
        for (resource, usage_key, limit) in [
            (Resource::AS, "VmSize:", "under the address-space limit (ulimit -v)"),
            (Resource::DATA, "VmData:", "under the data limit (ulimit -d)"),
        ] {
            if let Ok((allowed, _)) = resource.get() {
                let used = 1024 * number_after(usage_key, &status).unwrap_or(0);
                self.restrict(allowed.saturating_sub(used), limit);
            }
        }
    }

    /// Sets memory aside for `what`, or says why it cannot.
    pub fn claim(&mut self, bytes: u128, what: &str) -> Result<()> {
        let Self { bytes: left, limit } = *self;
        if bytes > left.into() {
            let needed = u64::try_from(bytes).map_or("over 16 EiB".into(), |bytes| HumanBytes(bytes).to_string());
            bail!("{what} needs {needed} of memory, but only {} is left {limit}", HumanBytes(left));
        }
        self.bytes -= bytes as u64;
        Ok(())
    }
}

/// An allowance for creating a fused kernel of ordinary size.
pub const FOR_FUSED_CREATE: u128 = 64 << 20;

/// A generous estimate of what a handle keeps.
pub fn for_handle(a: &Operator) -> u128 {
    let parts = if a.is_complex() { 2 } else { 1 };
    (1 << 20) + 16 * parts * a.stored_entries() as u128 + 24 * a.shape().0 as u128
}

/// A generous estimate of create's peak: the program, a field of candidates, and the sample that they are timed on.
pub fn for_create(a: &Operator) -> u128 {
    (16 << 20) + 3 * for_handle(a) + 16 * a.shape().1 as u128
}

#[cfg(target_os = "linux")]
fn number_after(key: &str, table: &str) -> Option<u64> {
    for line in table.lines() {
        let mut words = line.split_whitespace();
        if words.next() == Some(key) {
            return words.next()?.parse().ok();
        }
    }
    None
}

fn resident_bytes() -> Option<u64> {
    let (mut system, own) = (System::new().ok()?, sysinfo::get_current_pid().ok()?);
    let memory = ProcessRefreshKind::nothing().without_tasks().with_memory();
    system.refresh_processes_specifics(ProcessesToUpdate::Some(&[own]), false, memory);
    Some(system.process(own)?.memory())
}

/// A stream that fails once the entries read from it leave no room for their matrix.
/// Neither a header nor the size of a compressed file or a pipe can be trusted to tell that sooner.
pub struct Watched<R> {
    input: R,
    resident_at_start: u64,
    unchecked_bytes: usize,
}

impl<R> Watched<R> {
    pub fn new(input: R) -> Self {
        Self { input, resident_at_start: resident_bytes().unwrap_or(0), unchecked_bytes: 0 }
    }
}

impl<R: Read> Read for Watched<R> {
    fn read(&mut self, buffer: &mut [u8]) -> io::Result<usize> {
        if self.unchecked_bytes >= 1 << 20 {
            self.unchecked_bytes = 0;
            let grown = resident_bytes().unwrap_or(0).saturating_sub(self.resident_at_start);
            Room::now().claim(grown.into(), "a matrix of the entries read so far").map_err(io::Error::other)?;
        }
        let count = self.input.read(buffer)?;
        self.unchecked_bytes += count;
        Ok(count)
    }
}
