//! What building and updating read and leave, and what a look-up costs.

use std::{fs, sync::Arc};

use orcsieve::{
    Comparison, ErrorKind, FileTask, OrcWriter, Predicate, ScanOptions, Table, TableOptions, WriterOptions,
    arrow::array::{Float64Array, RecordBatch},
    index::{IndexOptions, Monitor},
    storage::{Entry, FileSystem, LocalFileSystem},
};
use rand::{Rng, SeedableRng, rngs::StdRng};

use crate::{Folder, batch, callers, compare, equal, size_of_file};

fn days(count: i64) -> Folder {
    let folder = Folder::new();
    (0..count).for_each(|day| {
        folder.put(&format!("day={day}/0.orc"), &callers((0..50).map(|row| row * count + day)))
    });
    folder.update(&["caller"]);
    folder
}

/// With row groups of the usual size.
fn put_large(folder: &Folder, path: &str, rows: &RecordBatch) {
    let file = fs::File::create(folder.join(path)).unwrap();
    let mut writer =
        OrcWriter::new(std::io::BufWriter::new(file), rows.schema(), &WriterOptions::default()).unwrap();
    writer.write(rows).unwrap();
    writer.finish().unwrap();
}

#[test]
fn a_file_without_a_match_is_never_opened() {
    let folder = days(5);
    let absent = folder.find(equal("caller", -1)).metrics;
    assert_eq!((absent.bytes_read, absent.requests), (absent.index_bytes_read, absent.index_requests));
    assert_eq!(
        (absent.files_pruned_by_index, absent.rows_total, absent.bytes_done),
        (5, 250, absent.bytes_total)
    );

    let present = folder.find(equal("caller", 123)).metrics;
    assert_eq!((present.rows_out, present.files_pruned_by_index, present.row_groups_read), (1, 4, 1));
}

#[test]
fn a_partition_a_pattern_and_a_folder_above_all_find_the_index() {
    let folder = Folder::new();
    (0..4)
        .for_each(|number| folder.put(&format!("calls/day={}/{number}.orc", number / 2), &callers([number])));
    let index = orcsieve::index::Index::new(
        Arc::new(LocalFileSystem::default()),
        format!("{}/calls/", folder.path()),
    );
    index.update(&IndexOptions::default().with_columns(["caller"])).unwrap();
    for (path, pruned) in
        [("", 3), ("calls/", 3), ("calls/day=0", 1), ("calls/day=*/*.orc", 3), ("calls/day=1/2.orc", 1)]
    {
        let options = ScanOptions::default().with_filter(equal("caller", 1));
        let found = compare(&format!("{}/{path}", folder.path()), &TableOptions::default(), &options);
        assert_eq!(found.index.files_pruned, pruned, "{path}");
    }
}

#[test]
fn an_update_reads_only_what_is_new_and_drops_what_is_gone() {
    let folder = days(5);
    let before = folder.segments();
    assert_eq!((folder.update(&[]).files_added, folder.segments()), (0, before));

    folder.put("day=5/0.orc", &callers([1000]));
    folder.put("day=1/0.orc", &callers([1001]));
    fs::remove_file(folder.join("day=2/0.orc")).unwrap();
    let column = folder.index().status().unwrap().columns.remove(0);
    assert_eq!((column.files_covered, column.rows_covered, column.files_outdated), (3, 150, 2));

    let report = folder.update(&[]);
    assert_eq!((report.files_added, report.rows_added, report.files_dropped), (2, 2, 2));
    let column = folder.index().status().unwrap().columns.remove(0);
    assert_eq!((column.files_covered, column.files_outdated, column.segments), (5, 0, 1));
    assert_eq!(column.size_bytes, size_of_file(&folder.segments()[0]));
}

#[test]
fn keys_that_outgrow_the_memory_are_all_found_in_few_bytes() {
    let (folder, random) = (Folder::new(), &mut StdRng::seed_from_u64(1));
    let keys: Vec<i64> = (0..1_100_000).map(|_| random.random_range(0..1 << 30)).collect();
    for (number, keys) in keys.chunks(400_000).enumerate() {
        put_large(&folder, &format!("{number}.orc"), &callers(keys.iter().copied()));
    }
    let monitor = Monitor::default();
    let options = IndexOptions::default()
        .with_columns(["caller"])
        .with_memory_bytes(16 << 20)
        .with_monitor(monitor.clone());
    folder.index().update(&options).unwrap();
    let table_bytes = folder.index().status().unwrap().size_bytes;
    assert_eq!(monitor.progress(), (table_bytes, table_bytes));
    let index_bytes = size_of_file(&folder.segments()[0]);
    assert!(index_bytes < keys.len() as u64 * 5 / 2, "{index_bytes}");

    let wanted = keys.iter().copied().step_by(100_003).chain(keys.iter().copied().max());
    let found = folder.find(Predicate::in_list("caller", wanted));
    assert_eq!((found.rows.num_rows(), 110 - found.index.row_groups_pruned), (12, 12));
    assert!(found.index.bytes_read < index_bytes / 15, "{:?}", found.index);

    let everywhere = folder.find(Predicate::compare("caller", Comparison::Less, 1 << 28)).index;
    assert_eq!(everywhere.notes, ["caller: not used for 3 of 3 files, as it would cost more than it saves"]);
    assert!(everywhere.bytes_read < index_bytes / 50, "{everywhere:?}");
}

#[test]
fn a_key_that_fills_several_blocks_is_found_in_all() {
    let folder = Folder::new();
    let options = WriterOptions::default().with_row_group_rows(8);
    let rows = callers((0..80_000).map(|row| if row == 79_999 { 9 } else { 7 }));
    let mut writer = OrcWriter::new(Vec::new(), rows.schema(), &options).unwrap();
    writer.write(&rows).unwrap();
    fs::write(folder.join("0.orc"), writer.finish().unwrap()).unwrap();
    folder.update(&["caller"]);
    assert_eq!(folder.find(equal("caller", 7)).rows.num_rows(), 79_999);
    assert_eq!(folder.find(equal("caller", 9)).index.row_groups_pruned, 9_999);
}

#[test]
fn a_file_that_cannot_be_read_is_left_to_scans() {
    let folder = days(2);
    fs::write(folder.join("day=0/half.orc"), b"ORC, half written").unwrap();
    folder.put("day=0/float.orc", &batch([("caller", Arc::new(Float64Array::from(vec![1.0])))]));
    let causes: Vec<_> = folder.update(&[]).skipped.iter().map(|file| file.cause.kind()).collect();
    assert_eq!(causes, [ErrorKind::Unsupported, ErrorKind::Corrupt]);
    assert_eq!(folder.index().status().unwrap().columns[0].files_covered, 2);
}

#[test]
fn errors_name_the_cause_and_leave_nothing() {
    let folder = Folder::new();
    let rows = batch([
        ("caller", callers([1])["caller"].clone()),
        ("cost", Arc::new(Float64Array::from(vec![1.0]))),
    ]);
    folder.put("day=1/0.orc", &rows);
    for (columns, cause) in [
        (&[][..], "it has no index yet"),
        (&["caller", "caler"], "unknown column `caler`; did you mean `caller`?"),
        (&["cost"], "column `cost`: only integers"),
        (&["day"], "`day` is a partition column"),
    ] {
        let error = folder
            .index()
            .update(&IndexOptions::default().with_columns(columns.iter().copied()))
            .unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    for (path, cause) in
        [("day=1/0.orc", "this is a file"), ("day=*", "no pattern can name"), ("gone", "no such file")]
    {
        let index = orcsieve::index::Index::new(
            Arc::new(LocalFileSystem::default()),
            format!("{}/{path}", folder.path()),
        );
        let error = index.update(&IndexOptions::default().with_columns(["caller"])).unwrap_err();
        assert!(error.to_string().contains(cause), "{error}");
    }
    assert!(!folder.join("_orcsieve").exists());
}

#[test]
fn columns_are_added_and_removed() {
    let folder = Folder::new();
    folder
        .put("0.orc", &batch([("a", callers([1])["caller"].clone()), ("b", callers([2])["caller"].clone())]));
    let names =
        || folder.index().status().unwrap().columns.into_iter().map(|column| column.name).collect::<Vec<_>>();
    folder.update(&["a"]);
    assert_eq!((folder.update(&["B", "A"]).files_added, names()), (1, vec!["a".into(), "b".into()]));
    folder.index().remove(&["a".into()]).unwrap();
    assert_eq!(names(), ["b"]);
    assert_eq!(folder.index().remove(&["a".into()]).unwrap_err().kind(), ErrorKind::InvalidArgument);
    folder.index().remove(&[]).unwrap();
    assert!(!folder.join("_orcsieve").exists());
}

#[test]
fn a_cluster_builds_it_in_steps_and_a_planner_narrows_its_own_tasks() {
    let folder = Folder::new();
    (0..4).for_each(|number| {
        folder.put(&format!("{number}.orc"), &callers((0..16).map(|row| 100 * number + row)))
    });
    let (index, options) = (folder.index(), IndexOptions::default().with_columns(["caller"]));
    let pending = index.pending(&options).unwrap().remove(0);
    for files in pending.files.chunks(2) {
        let paths: Vec<_> = files.iter().map(|file| file.path().to_owned()).collect();
        assert_eq!(index.add(&pending.column, &paths, &options).unwrap().files_added, 2);
    }
    index.tidy(&pending.column, &options).unwrap();
    assert_eq!((folder.segments().len(), index.pending(&options).unwrap()[0].files.len()), (1, 0));

    let listed =
        |name| LocalFileSystem::default().file(&folder.join(name).display().to_string()).unwrap().unwrap();
    let doubtful = Entry::file(listed("2.orc").path(), listed("2.orc").size_bytes());
    let [first, second, third] = [listed("0.orc"), listed("1.orc"), doubtful].map(FileTask::new);
    let mut tasks = [first.clone(), second.clone(), third.clone(), second.clone().with_row_groups([0])];
    let scan = ScanOptions::default().with_filter(equal("caller", 109));
    index.narrow(&callers([]).schema(), &mut tasks, &scan).unwrap();
    assert_eq!(
        tasks,
        [first.with_row_groups([]), second.clone().with_row_groups([1]), third, second.with_row_groups([])]
    );

    let (matching, _) =
        Table::open([folder.path()], &TableOptions::default()).unwrap().matching_tasks(&scan).unwrap();
    assert_eq!(matching.iter().map(|task| task.file()).collect::<Vec<_>>(), [&listed("1.orc")]);
}

#[test]
fn a_table_that_outlives_its_segments_finds_the_new_ones() {
    let folder = days(3);
    let table = Table::open([folder.path()], &TableOptions::default()).unwrap();
    folder.put("day=3/0.orc", &callers([1000]));
    folder.update(&[]);
    let scan = table.scan(&ScanOptions::default().with_filter(equal("caller", 4))).unwrap();
    assert_eq!((scan.index_use().files_pruned, &scan.index_use().warning), (2, &None));
    assert!(
        scan.explain().contains("caller: keys in 1 of 21 row groups, in 1 of 3 files"),
        "{}",
        scan.explain()
    );
}
