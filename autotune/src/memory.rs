//! How much memory is left, so that a job is refused before it starts and not killed halfway.

use std::io::{self, Read};
use std::path::Path;

use anyhow::{Result, bail};
use fsspmdm::Operator;
use indicatif::HumanBytes;
use sysinfo::{ProcessRefreshKind, ProcessesToUpdate, System};

/// The bytes that this process may still take, and the tightest limit's name.
#[derive(Clone, Copy, PartialEq, Eq, PartialOrd, Ord)]
pub struct Room(u64, &'static str);

impl Room {
    pub fn now() -> Self {
        let mut system = System::new();
        system.refresh_memory();
        let machine = (system.total_memory() > 0).then(|| Self(system.available_memory(), "on this machine"));
        let groups = std::fs::read_to_string("/proc/self/cgroup").unwrap_or_default();
        let group = in_control_groups(&groups, Path::new("/sys/fs/cgroup"));
        let group = group.map(|bytes| Self(bytes, "under the control group's limit"));
        [machine, group].into_iter().flatten().chain(under_process_limits()).min().unwrap_or(Self(u64::MAX, "at all"))
    }

    /// Sets memory aside for `what`, or says why it cannot.
    pub fn claim(&mut self, bytes: u128, what: &str) -> Result<()> {
        let Self(left, limit) = *self;
        if bytes > left.into() {
            let needed = u64::try_from(bytes).map_or("over 16 EiB".into(), |bytes| HumanBytes(bytes).to_string());
            bail!("{what} needs {needed} of memory, but only {} is left {limit}", HumanBytes(left));
        }
        self.0 -= bytes as u64;
        Ok(())
    }
}

/// A generous estimate of what a handle keeps.
pub fn for_handle(a: &Operator) -> u128 {
    (1 << 20) + 16 * a.stored_entries() as u128 + 24 * a.shape().0 as u128
}

/// A generous estimate of create's peak: the program, a field of candidates, and the sample that they are timed on.
pub fn for_create(a: &Operator) -> u128 {
    (16 << 20) + 3 * for_handle(a) + 16 * a.shape().1 as u128
}

/// The least room in the listed groups and their ancestors. Cached files count as room, since they give way.
fn in_control_groups(groups: &str, root: &Path) -> Option<u64> {
    let in_hierarchy = |line: &str| {
        let (controllers, group) = line.split_once(':')?.1.split_once(':')?;
        let (mount, limit, used) = match controllers {
            "" => ("", "memory.max", "anon"),
            _ if controllers.split(',').any(|name| name == "memory") => {
                ("memory", "memory.limit_in_bytes", "total_rss")
            }
            _ => return None,
        };
        let in_group = |group: &Path| {
            let read = |file| std::fs::read_to_string(root.join(mount).join(group).join(file)).ok();
            let used = read("memory.stat").and_then(|text| number_after(used, &text)).unwrap_or(0);
            Some(read(limit)?.trim().parse::<u64>().ok()?.saturating_sub(used))
        };
        Path::new(group.trim_start_matches('/')).ancestors().filter_map(in_group).min()
    };
    groups.lines().filter_map(in_hierarchy).min()
}

fn number_after(key: &str, table: &str) -> Option<u64> {
    table.lines().find_map(|line| {
        let mut words = line.split_whitespace();
        words.next().filter(|word| *word == key).and(words.next()?.parse().ok())
    })
}

#[cfg(target_os = "linux")]
fn under_process_limits() -> Option<Room> {
    use rlimit::Resource;
    let status = std::fs::read_to_string("/proc/self/status").unwrap_or_default();
    let room = |(resource, used, name): (Resource, _, _)| {
        let used = 1024 * number_after(used, &status).unwrap_or(0);
        Some(Room(resource.get().ok()?.0.saturating_sub(used), name))
    };
    let limits = [
        (Resource::AS, "VmSize:", "under the address-space limit (ulimit -v)"),
        (Resource::DATA, "VmData:", "under the data limit (ulimit -d)"),
    ];
    limits.into_iter().filter_map(room).min()
}

#[cfg(not(target_os = "linux"))]
fn under_process_limits() -> Option<Room> {
    None
}

fn resident_bytes() -> Option<u64> {
    let (mut system, own) = (System::new(), sysinfo::get_current_pid().ok()?);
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
        self.input.read(buffer).inspect(|count| self.unchecked_bytes += count)
    }
}

#[cfg(test)]
mod tests {
    use super::*;

    #[test]
    fn the_tightest_ancestor_counts_in_both_kinds_of_control_group() {
        let root = tempfile::tempdir().unwrap();
        let files = [
            ("jobs/one/memory.max", "max\n"),
            ("jobs/memory.max", "1000\n"),
            ("jobs/memory.stat", "anon_thp 7\nanon 300\nfile 600\n"),
            ("memory/memory.limit_in_bytes", "500\n"),
            ("memory/memory.stat", "rss 1\ntotal_rss 100\n"),
        ];
        for (path, text) in files.map(|(path, text)| (root.path().join(path), text)) {
            std::fs::create_dir_all(path.parent().unwrap()).unwrap();
            std::fs::write(path, text).unwrap();
        }
        assert_eq!(in_control_groups("0::/jobs/one\n", root.path()), Some(700));
        assert_eq!(in_control_groups("3:cpu:/jobs\n2:memory:/not/mounted\n0::/\n", root.path()), Some(400));
        assert_eq!(in_control_groups("0::/\n", root.path()), None);
    }
}
