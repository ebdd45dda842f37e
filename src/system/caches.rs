//! The sizes of this machine's data caches.

use super::fork::Lazy;

/// Bytes in a cache line.
pub(crate) const LINE: usize = 64;

#[derive(Clone, Copy)]
#[repr(C, align(64))]
pub(crate) struct CacheLine(pub [u8; LINE]);

/// The bytes that one core can use at each level.
#[derive(Clone, Copy, Debug, PartialEq, Eq)]
pub(crate) struct Caches {
    pub first: usize,
    pub second: usize,
    pub last: usize,
}

impl Caches {
    /// Stands in where the system does not tell, and for another machine's cores.
    pub const TYPICAL: Self = Self { first: 32 << 10, second: 1 << 20, last: 32 << 20 };

    pub fn of_this_machine() -> Self {
        static FOUND: Lazy<Caches> = Lazy::new(|| {
            let mut caches = Caches::TYPICAL;
            for (level, bytes) in data_caches() {
                // Virtual machines sometimes report nonsense.
                match level {
                    1 => caches.first = bytes.clamp(16 << 10, 128 << 10),
                    2 => caches.second = bytes.clamp(256 << 10, 4 << 20),
                    3 => caches.last = bytes.clamp(4 << 20, 128 << 20),
                    _ => {}
                }
            }
            caches
        });
        *FOUND
    }
}

/// The level and size of each cache that holds data.
#[cfg(target_arch = "x86_64")]
fn data_caches() -> Vec<(u8, usize)> {
    let mut found = Vec::new();
    for cache in raw_cpuid::CpuId::new().get_cache_parameters().into_iter().flatten().take(8) {
        if cache.cache_type() != raw_cpuid::CacheType::Instruction {
            let lines = cache.associativity() * cache.physical_line_partitions() * cache.sets();
            found.push((cache.level(), lines * cache.coherency_line_size()));
        }
    }
    found
}

/// The level and size of each cache that holds data, as Linux publishes them.
#[cfg(not(target_arch = "x86_64"))]
fn data_caches() -> Vec<(u8, usize)> {
    let describe = |index: usize| {
        let read =
            |name| std::fs::read_to_string(format!("/sys/devices/system/cpu/cpu0/cache/index{index}/{name}")).ok();
        if read("type")?.trim() == "Instruction" {
            return None;
        }
        let kibibytes: usize = read("size")?.trim().strip_suffix('K')?.parse().ok()?;
        Some((read("level")?.trim().parse().ok()?, kibibytes << 10))
    };
    (0..8).filter_map(describe).collect()
}
