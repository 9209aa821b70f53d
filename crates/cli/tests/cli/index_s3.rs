//! An index in an object store, which gives ETags.

use std::{
    process::Stdio,
    sync::{Mutex, mpsc},
    thread,
    time::Duration,
};

use crate::{
    index::{DAYS, calls, summary},
    s3::{Server, put},
    support::Run,
};

const TABLE: &str = "s3://bucket/t";
const BUILD: [&str; 6] = ["index", TABLE, "--columns", "caller,from ip", "--threads", "1"];

fn with_calls() -> Option<Server> {
    let server = Server::start()?;
    (0..DAYS).for_each(|day| put(server.address, &format!("t/day={day}/f"), &calls(day)));
    Some(server)
}

fn run(server: &Server, arguments: &[&str]) -> Run {
    Run::of(&mut server.command(server.address, arguments))
}

/// The days on which `caller` is found, and how many files were left unopened.
#[track_caller]
fn look_up(server: &Server, caller: i64) -> (String, u64) {
    let filter = format!("caller = {caller}");
    let scan = server.csv(server.address, &[TABLE, "--where", &filter, "--select", "day", "--stats", "s"]);
    assert!(!scan.stderr().contains("warning"), "{}", scan.stderr());
    (scan.stdout().lines().skip(1).collect(), server.scratch.figure("s", "files_pruned_by_index"))
}

/// For each column, the files covered, the outdated ones and the segments.
fn coverage(server: &Server) -> Vec<[u64; 3]> {
    let status = run(server, &["index", TABLE, "--status", "--json"]).json();
    let figures = |column: &serde_json::Value| {
        ["files_covered", "files_outdated", "segments"].map(|name| column[name].as_u64().unwrap())
    };
    status["columns"].as_array().unwrap().iter().map(figures).collect()
}

#[test]
fn an_object_rewritten_at_the_same_size_and_time_is_scanned() {
    let Some(server) = with_calls() else { return };
    // No build fits into the second in which a file was written, so the proxy gives every object one time.
    let proxy = server.proxy_with_a_stopped_clock();
    let run = |arguments: &[&str]| Run::of(&mut server.command(proxy.address, arguments));
    let days = |filter| {
        run(&["scan", TABLE, "--where", filter, "--select=day", "--format=csv", "--stats=s"]).stdout()
    };
    summary(&run(&BUILD));
    assert_eq!(days("caller = 9000017"), "day\n");
    assert_eq!(server.scratch.figure("s", "files_pruned_by_index"), 6);

    assert_eq!(calls(7).len(), calls(2).len());
    put(server.address, "t/day=2/f", &calls(7));
    assert_eq!(days("caller = 9000017"), "day\n2\n");
    assert_eq!(server.scratch.figure("s", "files_pruned_by_index"), 5);
    assert!(summary(&run(&["index", TABLE])).starts_with("indexed 600 values"));
    assert_eq!(coverage(&server), [[6, 0, 1]; 2]);

    summary(&run(&["index", TABLE, "--drop"]));
    assert_eq!(look_up(&server, 9_000_017), ("2".into(), 0));
}

#[test]
fn builders_at_once_leave_one_whole_index() {
    let Some(server) = with_calls() else { return };
    thread::scope(|scope| {
        for _ in 0..2 {
            scope.spawn(|| summary(&run(&server, &BUILD)));
        }
    });
    assert_eq!(coverage(&server), [[6, 0, 1]; 2]);
    assert_eq!(look_up(&server, 9_000_013), ("3".into(), 5));
}

#[test]
fn a_killed_builder_costs_no_row_and_the_next_goes_on() {
    let Some(server) = with_calls() else { return };
    for (day, fatal_read) in (DAYS..).zip([4, 14, 8]) {
        put(server.address, &format!("t/day={day}/f"), &calls(day));
        let ((reached, was_reached), (killed, was_killed)) = (mpsc::channel(), mpsc::channel::<()>());
        let was_killed = Mutex::new(was_killed);
        let proxy = server.proxy(move |read| {
            if read >= fatal_read {
                let _ = reached.send(());
                let _ = was_killed.lock().unwrap().recv();
            }
            None
        });
        let mut builder = server.command(proxy.address, &BUILD).stderr(Stdio::null()).spawn().unwrap();
        while was_reached.recv_timeout(Duration::from_millis(100)).is_err() {
            assert!(builder.try_wait().unwrap().is_none(), "it ended before read {fatal_read}");
        }
        builder.kill().unwrap();
        builder.wait().unwrap();
        drop(killed);
        assert_eq!(look_up(&server, 9_000_010 + day).0, day.to_string());
    }
    summary(&run(&server, &BUILD));
    assert_eq!(coverage(&server), [[9, 0, 1]; 2]);
    assert_eq!(look_up(&server, 9_000_018), ("8".into(), 8));
}
