//! The kernel cache, intact and damaged.

use cruller_ir::Facts;
use cruller_runtime::cache::{Cache, Key, Usage};
use std::fs;
use std::os::unix::fs::PermissionsExt;
use std::path::PathBuf;
use tempfile::TempDir;

fn key(number: u8) -> Key {
    Key::new(&[&[number]])
}

fn facts(dimensions: u8) -> Facts {
    Facts { work_dim: Some(dimensions), ..Facts::default() }
}

fn cache_with_entry() -> (TempDir, Cache, PathBuf) {
    let home = TempDir::new().unwrap();
    let cache = Cache::new(home.path().join("a/b"), 1 << 20);
    cache.store(key(0), &facts(1), &"code".to_owned());
    let mut files = fs::read_dir(cache.directory()).unwrap().map(|file| file.unwrap().path());
    let entry = files.find(|file| file.extension() == Some("kernel".as_ref())).unwrap();
    (home, cache, entry)
}

#[test]
fn variants_accumulate_in_private_files() {
    let (_home, cache, entry) = cache_with_entry();
    cache.store(key(0), &facts(2), &"other".to_owned());
    let expected = [(facts(1), "code".to_owned()), (facts(2), "other".to_owned())];
    assert_eq!(cache.load::<String>(key(0)), expected);
    assert_eq!(cache.load::<String>(key(1)), []);
    for path in [&entry, cache.directory()] {
        assert_eq!(fs::metadata(path).unwrap().permissions().mode() & 0o077, 0);
    }
}

#[test]
fn any_damage_is_a_miss_that_the_next_store_mends() {
    let (_home, cache, entry) = cache_with_entry();
    let intact = fs::read(&entry).unwrap();
    for at in 0..intact.len() {
        let mut flipped = intact.clone();
        flipped[at] ^= 1 << (at % 8);
        for damaged in [&flipped[..], &intact[..at]] {
            fs::write(&entry, damaged).unwrap();
            assert_eq!(cache.load::<String>(key(0)), []);
        }
    }
    cache.store(key(0), &facts(1), &"code".to_owned());
    assert_eq!(fs::read(&entry).unwrap(), intact);
}

#[test]
fn what_others_can_write_is_not_believed() {
    let (_home, cache, entry) = cache_with_entry();
    for path in [&entry, cache.directory()] {
        let private = fs::metadata(path).unwrap().permissions();
        fs::set_permissions(path, fs::Permissions::from_mode(0o777)).unwrap();
        assert_eq!(cache.load::<String>(key(0)), []);
        fs::set_permissions(path, private).unwrap();
        assert_eq!(cache.load::<String>(key(0)).len(), 1);
    }
}

#[test]
fn the_size_is_capped_and_clearing_spares_other_files() {
    let home = TempDir::new().unwrap();
    let cache = Cache::new(home.path().to_owned(), 4000);
    let bystander = home.path().join("notes");
    fs::write(&bystander, "mine").unwrap();
    for number in 0..10 {
        cache.store(key(number), &facts(1), &vec![number; 1000]);
    }
    assert_eq!(cache.usage().entries, 3);
    cache.clear().unwrap();
    assert_eq!(cache.usage(), Usage::default());
    assert!(bystander.exists());
}

#[test]
fn the_folder_is_listed_only_now_and_then_and_yet_stays_within_its_capacity() {
    const CAPACITY: u64 = 400 << 10;
    let home = TempDir::new().unwrap();
    // No trim can spare this file, so it goes whenever the folder is listed.
    let bait = home.path().join("bait.kernel");
    let mut listings = 0;
    for number in 0..=250 {
        fs::File::create(&bait).unwrap().set_len(2 * CAPACITY).unwrap();
        fs::File::open(&bait).unwrap().set_modified(std::time::UNIX_EPOCH).unwrap();
        // Each store is as that of a new process.
        let cache = Cache::new(home.path().to_owned(), CAPACITY);
        cache.store(key(number), &facts(1), &vec![number; 4000]);
        listings += usize::from(fs::remove_file(&bait).is_err());
        assert!(cache.usage().bytes <= CAPACITY);
    }
    // An eighth of the capacity holds 12 entries.
    assert!((15..=25).contains(&listings), "{listings}");
}

#[test]
fn an_impossible_directory_only_misses() {
    let (_home, _, file) = cache_with_entry();
    let cache = Cache::new(file.join("below"), 1 << 20);
    cache.store(key(0), &facts(1), &1u8);
    assert_eq!(cache.load::<u8>(key(0)), []);
}
