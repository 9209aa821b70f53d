//! `orcsieve scan` in a terminal.

use std::{
    fs::File,
    io::Read,
    os::fd::{FromRawFd, OwnedFd},
    ptr,
};

use unicode_width::UnicodeWidthStr;

use crate::{scan::NEEDLE, support::Scratch};

/// The lines that a scan prints to a terminal of so many columns and lines. None may be wider than it.
#[track_caller]
fn on_terminal(scratch: &Scratch, [columns, lines]: [u16; 2], arguments: &[&str]) -> Vec<String> {
    let mut size = libc::winsize { ws_row: lines, ws_col: columns, ws_xpixel: 0, ws_ypixel: 0 };
    let (mut ours, mut theirs) = (0, 0);
    // SAFETY: the pointers are to live values, and each new descriptor gets one owner.
    let (mut screen, terminal) = unsafe {
        assert_eq!(libc::openpty(&mut ours, &mut theirs, ptr::null_mut(), ptr::null_mut(), &raw mut size), 0);
        (File::from_raw_fd(ours), OwnedFd::from_raw_fd(theirs))
    };
    let mut command = scratch.command(&[&["scan"], arguments].concat());
    command.stdout(terminal).stderr(File::create(scratch.path("stderr")).unwrap());
    let mut child = command.spawn().unwrap();
    drop(command);
    let mut bytes = Vec::new();
    // Linux ends a terminal's output with an error.
    let _ = screen.read_to_end(&mut bytes);
    assert!(child.wait().unwrap().success(), "{}", scratch.read("stderr"));
    let text = String::from_utf8(bytes).unwrap();
    let is_whole = arguments.contains(&"--format");
    assert!(is_whole || text.lines().all(|line| line.width() <= columns.into()), "{text}");
    text.lines().map(str::to_owned).collect()
}

#[test]
fn a_needles_rows_fit_the_width_and_show_every_column_with_its_type() {
    let scratch = Scratch::with_flows();
    let lines = on_terminal(&scratch, [100, 40], &["flows.orc", "--where", NEEDLE]);
    let cells = |line: &String| Vec::from_iter(line.split(" | ").map(|cell| cell.trim().to_owned()));
    let panels = Vec::from_iter(lines.split(String::is_empty));
    let joined = |line: usize| Vec::from_iter(panels.iter().flat_map(|panel| cells(&panel[line]))).join(",");
    let csv = scratch.csv(&["flows.orc", "--where", NEEDLE]);
    assert!(panels.len() > 1 && joined(1).starts_with("bigint,"), "{lines:#?}");
    assert_eq!(joined(0), csv.lines().next().unwrap());
    assert!(joined(5).starts_with("15400,") && joined(5).contains(",97.134.101.87,"), "{lines:#?}");
    assert!(scratch.read("stderr").lines().all(|line| line.width() <= 100));
    for width in [1, 7, 30] {
        on_terminal(&scratch, [width, 40], &["flows.orc", "--where", NEEDLE]);
    }
}

#[test]
fn rows_stop_at_a_screenful_and_the_rest_are_only_counted() {
    let scratch = Scratch::with_flows();
    let lines = on_terminal(&scratch, [100, 24], &["flows.orc", "--stats", "s"]);
    assert_eq!(lines.len(), 3 + 14 + 2, "{lines:#?}");
    assert!(lines[17].contains(" more columns for --select: "), "{lines:#?}");
    assert!(lines[18].starts_with("… 19,986 more rows"), "{lines:#?}");
    assert_eq!(scratch.figure("s", "rows_out"), 20_000);
    assert!(scratch.figure("s", "bytes_read") < scratch.figure("s", "bytes_total") / 2);

    let ids = ["flows.orc", "--select", "record_id", "--where"];
    let printed = |more: &[&str]| on_terminal(&scratch, [100, 24], &[&ids[..], more].concat()).len();
    assert_eq!(printed(&["record_id < 14"]), 3 + 14);
    assert_eq!(printed(&["record_id < 15"]), 3 + 14 + 1);
    assert_eq!(printed(&["true", "--limit", "50"]), 3 + 50);
    assert_eq!(printed(&["record_id < 50", "--format", "table"]), 2 + 50);
}

#[test]
fn a_long_value_is_cut_where_its_letters_are_wide_too() {
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv", format!("id,s\n1,{}\n2,{}\n", "日本".repeat(40), "❤\u{fe0f}".repeat(80)));
    scratch.run(&["write", "in.csv", "--output", "t"]).stdout();
    let lines = on_terminal(&scratch, [60, 24], &["t"]);
    assert_eq!(lines[3], format!("     1 | {}…", "日本".repeat(10)));
    assert!(on_terminal(&scratch, [60, 24], &["t", "--select", "s"])[3].width() > 55);
}
