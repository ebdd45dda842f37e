//! The user's own values, under the user's own keys.

use std::any::{Any, TypeId};
use std::collections::{BTreeMap, HashMap};
use std::hash::Hash;
use std::sync::{Arc, PoisonError, RwLock};

use crate::base::error::{Error, Result};
use crate::system::fork;

/// The most user entries that the registry holds.
pub const MAX_ENTRIES: usize = 1 << 17;

/// What an entry can be found by: any type that can be cloned, hashed and compared, and `str` and slices.
///
/// The types of key and value are part of an entry's identity, so libraries with types of their own never collide.
/// `str` and `String` are the same kind of key, as are `[u8]` and `Vec<u8>`; `[u8; 3]` is another.
pub trait Key: Hash + Eq + ToOwned<Owned: Hash + Eq + Send + Sync + 'static> {}

impl<K: Hash + Eq + ToOwned<Owned: Hash + Eq + Send + Sync + 'static> + ?Sized> Key for K {}

type Table<K, V> = HashMap<<K as ToOwned>::Owned, Arc<V>>;

struct Entries {
    /// One [`Table`] for each pair of types.
    tables: BTreeMap<TypeId, Box<dyn Any + Send + Sync>>,
    len: usize,
}

// Values are dropped only after this lock is released, since their `Drop` may use the registry.
static ENTRIES: RwLock<Entries> = RwLock::new(Entries::new());

// A panic under the lock, as in a key's `Hash`, leaves the data sound.
fn read<R>(work: impl FnOnce(&Entries) -> R) -> R {
    let _delay = fork::delay();
    work(&ENTRIES.read().unwrap_or_else(PoisonError::into_inner))
}

fn write<R>(work: impl FnOnce(&mut Entries) -> R) -> R {
    let _delay = fork::delay();
    work(&mut ENTRIES.write().unwrap_or_else(PoisonError::into_inner))
}

/// Stores `value` under a copy of `key`, and returns it shared. Fails if the key is taken or the registry is full.
///
/// ```
/// use fsspmdm::registry;
///
/// registry::register(&(13, 5, 7), String::from("mine"))?;
/// assert_eq!(*registry::lookup::<String>(&(13, 5, 7)).unwrap(), "mine");
/// assert!(registry::register(&(13, 5, 7), String::new()).is_err());
/// assert!(registry::release::<String>(&(13, 5, 7)).is_some());
/// assert!(registry::lookup::<String>(&(13, 5, 7)).is_none());
/// # Ok::<(), fsspmdm::Error>(())
/// ```
pub fn register<V: Send + Sync + 'static, K: Key + ?Sized>(key: &K, value: V) -> Result<Arc<V>> {
    let (owned, value) = (key.to_owned(), Arc::new(value));
    // Not through `write`, which would drop a refused key under the lock.
    let _delay = fork::delay();
    let Entries { tables, len } = &mut *ENTRIES.write().unwrap_or_else(PoisonError::into_inner);
    let table = tables.entry(TypeId::of::<Table<K, V>>()).or_insert_with(|| Box::new(Table::<K, V>::new()));
    let table: &mut Table<K, V> = table.downcast_mut().expect("a table is filed under its own type");
    if table.contains_key(key) {
        return Err(Error::Registry("the key is already registered"));
    }
    if *len == MAX_ENTRIES {
        return Err(Error::Registry("it is full of user entries; release some"));
    }
    table.insert(owned, Arc::clone(&value));
    *len += 1;
    Ok(value)
}

/// The value of type `V` under `key`.
pub fn lookup<V: Send + Sync + 'static>(key: &(impl Key + ?Sized)) -> Option<Arc<V>> {
    read(|entries| entries.get(key))
}

/// Removes the value of type `V` under `key`, and returns it. It is dropped once nobody holds it.
pub fn release<V: Send + Sync + 'static>(key: &(impl Key + ?Sized)) -> Option<Arc<V>> {
    let removed = write(|entries| entries.remove(key));
    removed.map(|(_, value)| value)
}

impl Entries {
    const fn new() -> Self {
        Self { tables: BTreeMap::new(), len: 0 }
    }

    fn get<K: Key + ?Sized, V: 'static>(&self, key: &K) -> Option<Arc<V>> {
        self.tables.get(&TypeId::of::<Table<K, V>>())?.downcast_ref::<Table<K, V>>()?.get(key).cloned()
    }

    fn remove<K: Key + ?Sized, V: 'static>(&mut self, key: &K) -> Option<(K::Owned, Arc<V>)> {
        let table = self.tables.get_mut(&TypeId::of::<Table<K, V>>())?.downcast_mut::<Table<K, V>>()?;
        table.remove_entry(key).inspect(|_| self.len -= 1)
    }
}

pub(super) fn release_all() {
    let released = write(|entries| std::mem::replace(entries, Entries::new()));
    drop(released);
}

pub(super) fn len() -> usize {
    read(|entries| entries.len)
}
