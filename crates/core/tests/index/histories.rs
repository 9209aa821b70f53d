//! Files come, change and go, builders are killed and segments are damaged, and no scan loses a row.

use std::{
    fs::{self, File},
    io::{self, Write},
    sync::{
        Arc,
        atomic::{AtomicI64, Ordering::Relaxed},
    },
};

use orcsieve::{
    Result,
    arrow::{array::UInt32Array, compute::take_record_batch},
    index::{Index, IndexOptions},
    storage::{Entry, FileSystem, LocalFileSystem, Source, Upload},
};
use rand::{
    Rng, SeedableRng,
    rngs::StdRng,
    seq::{IndexedRandom, SliceRandom},
};

use crate::{
    Folder, callers, equal,
    filters::{random_filter, random_rows},
    orc, size_of_file,
};

/// The local disk of a process that dies after so many changes. It then tidies nothing away.
#[derive(Clone)]
struct Dying(Arc<AtomicI64>);

impl Dying {
    fn live(&self) -> io::Result<()> {
        if self.0.fetch_sub(1, Relaxed) > 0 { Ok(()) } else { Err(io::Error::other("killed")) }
    }
}

impl FileSystem for Dying {
    fn file(&self, path: &str) -> Result<Option<Entry>> {
        LocalFileSystem::default().file(path)
    }

    fn list(&self, folder: &str) -> Result<Option<Vec<Entry>>> {
        LocalFileSystem::default().list(folder)
    }

    fn open(&self, file: &Entry) -> Result<Arc<dyn Source>> {
        LocalFileSystem::default().open(file)
    }

    fn create(&self, path: &str) -> Result<Box<dyn Upload>> {
        self.live()?;
        Ok(Box::new(DyingUpload(self.clone(), LocalFileSystem::default().create(path)?)))
    }

    fn delete(&self, path: &str) -> Result<()> {
        self.live()?;
        LocalFileSystem::default().delete(path)
    }
}

struct DyingUpload(Dying, Box<dyn Upload>);

impl Write for DyingUpload {
    fn write(&mut self, bytes: &[u8]) -> io::Result<usize> {
        self.1.write(bytes)
    }

    fn flush(&mut self) -> io::Result<()> {
        self.1.flush()
    }
}

impl Upload for DyingUpload {
    fn commit(mut self: Box<Self>) -> Result<()> {
        if let Err(death) = self.0.live() {
            self.1.flush()?;
            std::mem::forget(self);
            return Err(death.into());
        }
        self.1.commit()
    }
}

/// Writes `content` over a file, and puts its modification time back as `cp -p` and `rsync -t` do.
fn write_over(path: &std::path::Path, content: &[u8]) {
    let modified = fs::metadata(path).unwrap().modified().unwrap();
    fs::write(path, content).unwrap();
    File::open(path).unwrap().set_modified(modified).unwrap();
}

#[test]
fn a_file_of_the_same_size_and_time_is_scanned_once_it_has_changed() {
    let folder = Folder::new();
    folder.put("a.orc", &callers([100]));
    folder.put("b.orc", &callers([101]));
    folder.update(&["caller"]);
    let (path, other) = (folder.join("a.orc"), orc(&callers([102])));
    assert_eq!(size_of_file(&path), other.len() as u64);
    write_over(&path, &other);
    let found = folder.find(equal("caller", 102));
    assert_eq!((found.rows.num_rows(), found.index.files_indexed), (1, 1));
}

#[test]
fn no_history_costs_a_row() {
    let (mut narrowed, mut warned, mut killed) = (0, 0, 0);
    let options = IndexOptions::default().with_columns(["a", "b"]);
    for seed in 0..8 {
        let (folder, random) = (Folder::new(), &mut StdRng::seed_from_u64(seed));
        let mut files = vec![("day=0/first.orc".to_owned(), random_rows(random, 40))];
        folder.put(&files[0].0, &files[0].1);
        for step in 0..30 {
            let chosen = random.random_range(0..files.len());
            match random.random_range(0..10) {
                0..3 => {
                    let rows = random.random_range(0..60);
                    let (path, rows) = (format!("day={}/{step}.orc", step % 3), random_rows(random, rows));
                    folder.put(&path, &rows);
                    files.push((path, rows));
                }
                3 => {
                    let (path, rows) = &files[chosen];
                    let mut order: Vec<_> = (0..u32::try_from(rows.num_rows()).unwrap()).collect();
                    order.shuffle(random);
                    write_over(
                        &folder.join(path),
                        &orc(&take_record_batch(rows, &UInt32Array::from(order)).unwrap()),
                    );
                }
                4 if files.len() > 1 => fs::remove_file(folder.join(&files.swap_remove(chosen).0)).unwrap(),
                5 | 6 => {
                    let dying = Dying(Arc::new(random.random_range(0..12).into()));
                    killed +=
                        usize::from(Index::new(Arc::new(dying), folder.path()).update(&options).is_err());
                }
                7 => damage_a_segment(&folder, random),
                _ => drop(folder.index().update(&options).unwrap()),
            }
            for _ in 0..4 {
                let found = folder.find(random_filter(random, 2));
                narrowed += usize::from(found.index.row_groups_pruned > 0);
                warned += usize::from(found.index.warning.is_some());
            }
        }
        folder.index().update(&options.clone().with_verification(true)).unwrap();
        for column in folder.index().status().unwrap().columns {
            assert_eq!((column.files_covered, column.files_outdated), (files.len() as u64, 0), "seed {seed}");
        }
        assert_eq!(
            folder.find(orcsieve::Predicate::or([equal("a", 1), equal("b", "x")])).index.warning,
            None
        );
    }
    assert!(narrowed > 150 && warned > 10 && killed > 10, "{narrowed} {warned} {killed}");
}

fn damage_a_segment(folder: &Folder, random: &mut StdRng) {
    let mut segments = folder.segments();
    segments.retain(|path| size_of_file(path) > 0);
    let Some(path) = segments.choose(random) else { return };
    let mut bytes = fs::read(path).unwrap();
    let at = random.random_range(0..bytes.len());
    match random.random_range(0..4) {
        0 => bytes.truncate(at),
        _ => bytes[at] ^= 1 << random.random_range(0..8),
    }
    fs::write(path, bytes).unwrap();
}

#[test]
fn builders_and_scans_can_run_at_once() {
    let folder = Folder::new();
    folder.put("first.orc", &callers([0]));
    folder.update(&["caller"]);
    std::thread::scope(|scope| {
        for builder in 0..3 {
            let folder = &folder;
            scope.spawn(move || {
                for number in (1..8).map(|round| 100 * builder + round) {
                    folder.put(&format!("_{number}"), &callers([number]));
                    fs::rename(folder.join(&format!("_{number}")), folder.join(&format!("{number}.orc")))
                        .unwrap();
                    folder.update(&[]);
                    assert_eq!(folder.find(equal("caller", number)).rows.num_rows(), 1);
                }
            });
        }
    });
    folder.update(&[]);
    let column = &folder.index().status().unwrap().columns[0];
    assert_eq!((column.files_covered, column.files_outdated, column.segments), (22, 0, 1));
}
