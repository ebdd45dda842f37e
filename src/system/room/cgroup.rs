//! What Linux's control groups still allow. They grant any mapping, and kill the process when it touches too much.

use std::fs;
use std::path::{Path, PathBuf};

/// Where one version of the interface keeps its numbers.
struct Version {
    mount: &'static str,
    limit: &'static str,
    usage: &'static str,
    /// The lines of `memory.stat` for cached files, which are dropped before anyone is killed.
    caches: [&'static str; 2],
    /// How much swap a group with this memory limit may have.
    swap_limit: fn(&Path, u64) -> Option<u64>,
}

const VERSION_1: Version = Version {
    mount: "sys/fs/cgroup/memory",
    limit: "memory.limit_in_bytes",
    usage: "memory.usage_in_bytes",
    caches: ["total_active_file", "total_inactive_file"],
    swap_limit: |group, limit| Some(number(group, "memory.memsw.limit_in_bytes")?.saturating_sub(limit)),
};

const VERSION_2: Version = Version {
    mount: "sys/fs/cgroup",
    limit: "memory.max",
    usage: "memory.current",
    caches: ["active_file", "inactive_file"],
    swap_limit: |group, _| number(group, "memory.swap.max"),
};

/// A group that limits this process's memory.
struct Group {
    folder: PathBuf,
    version: &'static Version,
    limit: u64,
    usage: u64,
}

impl Group {
    /// The bytes that it can still give with the help of `swap`, once its cached files are dropped.
    fn room(&self, swap: u64) -> Option<u64> {
        let statistics = fs::read_to_string(self.folder.join("memory.stat")).ok()?;
        let cached: u64 = self.version.caches.iter().filter_map(|name| field(&statistics, name)).sum();
        Some(self.limit.saturating_add(cached + swap).saturating_sub(self.usage))
    }

    fn swap(&self, root: &Path) -> u64 {
        let system = fs::read_to_string(root.join("proc/meminfo")).unwrap_or_default();
        let free = 1024 * field(&system, "SwapFree:").unwrap_or(0);
        free.min((self.version.swap_limit)(&self.folder, self.limit).unwrap_or(u64::MAX))
    }
}

/// This process's groups and all above them. What cannot be read sets no limit.
fn groups(root: &Path) -> Vec<Group> {
    let memberships = fs::read_to_string(root.join("proc/self/cgroup")).unwrap_or_default();
    let mut groups = Vec::new();
    for line in memberships.lines() {
        let (version, path) = match line.splitn(3, ':').collect::<Vec<_>>()[..] {
            [_, "", path] => (&VERSION_2, path),
            [_, controllers, path] if controllers.split(',').any(|name| name == "memory") => (&VERSION_1, path),
            _ => continue,
        };
        // A container may see its own group at the mount itself, which is the last ancestor.
        for ancestor in Path::new(path.trim_start_matches('/')).ancestors() {
            let folder = root.join(version.mount).join(ancestor);
            if let Some(limit) = number(&folder, version.limit)
                && let Some(usage) = number(&folder, version.usage)
            {
                groups.push(Group { folder, version, limit, usage });
            }
        }
    }
    groups
}

/// Whether every group has room for `bytes`, in memory or in swap.
pub(super) fn allows(root: &Path, bytes: u64) -> bool {
    for group in groups(root) {
        let fits_beside_caches = group.usage.saturating_add(bytes) <= group.limit;
        if !fits_beside_caches && group.room(group.swap(root)).is_some_and(|room| room < bytes) {
            return false;
        }
    }
    true
}

/// The bytes that every group can still give without swapping, if any group sets a limit.
pub(super) fn room_in_memory(root: &Path) -> Option<u64> {
    groups(root).iter().filter_map(|group| group.room(0)).min()
}

/// `None` also for `max`, which means no limit.
fn number(group: &Path, file: &str) -> Option<u64> {
    fs::read_to_string(group.join(file)).ok()?.trim().parse().ok()
}

fn field(text: &str, name: &str) -> Option<u64> {
    let mut words = text.split_whitespace().skip_while(|&word| word != name);
    words.nth(1)?.parse().ok()
}

#[cfg(test)]
mod tests {
    use super::*;

    fn system(files: &[(&str, &str)]) -> tempfile::TempDir {
        let root = tempfile::tempdir().unwrap();
        for (name, text) in files {
            let path = root.path().join(name);
            fs::create_dir_all(path.parent().unwrap()).unwrap();
            fs::write(path, text).unwrap();
        }
        root
    }

    /// The most that a system with these files allows, up to 10,000 bytes.
    fn room(files: &[(&str, &str)]) -> usize {
        let root = system(files);
        (1..=10_000).collect::<Vec<_>>().partition_point(|&bytes| allows(root.path(), bytes))
    }

    #[test]
    fn a_job_limits_its_steps_and_can_drop_caches_or_swap() {
        let mut files = vec![
            ("proc/self/cgroup", "0::/job/step\n"),
            ("sys/fs/cgroup/job/step/memory.max", "max\n"),
            ("sys/fs/cgroup/job/memory.max", "1000\n"),
            ("sys/fs/cgroup/job/memory.current", "900\n"),
            ("sys/fs/cgroup/job/memory.stat", "anon 600\ninactive_file 200\nactive_file 30\n"),
        ];
        assert_eq!(room(&files), 330);
        files.push(("proc/meminfo", "SwapTotal: 9 kB\nSwapFree: 2 kB\n"));
        assert_eq!(room(&files), 330 + 2048);
        assert_eq!(room_in_memory(system(&files).path()), Some(330));
        files.push(("sys/fs/cgroup/job/memory.swap.max", "0\n"));
        assert_eq!(room(&files), 330);
    }

    #[test]
    fn a_container_of_version_1_finds_its_group_at_the_mount() {
        let files = [
            ("proc/self/cgroup", "5:cpu:/\n4:blkio,memory:/docker/a\n0::/\n"),
            ("sys/fs/cgroup/memory/memory.limit_in_bytes", "1000\n"),
            ("sys/fs/cgroup/memory/memory.usage_in_bytes", "900\n"),
            ("sys/fs/cgroup/memory/memory.stat", "inactive_file 1\ntotal_inactive_file 50\n"),
        ];
        assert_eq!(room(&files), 150);
    }

    #[test]
    fn missing_or_malformed_files_set_no_limit() {
        assert_eq!(room(&[]), 10_000);
        assert_eq!(room_in_memory(system(&[]).path()), None);
        assert_eq!(room(&[("proc/self/cgroup", "what\n0::/\n"), ("sys/fs/cgroup/memory.max", "?")]), 10_000);
    }
}
