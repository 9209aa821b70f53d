//! `orcsieve demo`.

use crate::support::Scratch;

#[test]
fn the_demo_shows_figures_that_its_tables_bear_out() {
    let scratch = Scratch::with(&[]);
    let shown = scratch.run(&["demo", "it's here"]).stdout();
    let cells = |label: &str| {
        let rest = shown.lines().find_map(|line| line.trim_start().strip_prefix(label)).unwrap();
        Vec::from_iter(rest.split_whitespace())
    };
    let needles = [
        ("ip LIKE '97.134.%'", "3"),
        ("phone_number IN (20 numbers)", "1"),
        ("imsi in a file of 10,000", "1"),
    ];
    for (query, rows) in needles.into_iter().chain([("port = 9668", "2")]) {
        let share: f64 = cells(query).last().unwrap().trim_end_matches('%').parse().unwrap();
        assert!(cells(query)[0] == rows && share < 15.0, "{shown}");
    }
    // Their rows, three sizes with their units, and the files opened.
    let look_ups = shown.split_once("Look up in an index").unwrap().1;
    for (query, rows, files) in [("ip LIKE '97.134.%'", "3", "2"), ("phone_number IN (20 numbers)", "1", "1")]
    {
        let line = look_ups.lines().find_map(|line| line.strip_prefix(query)).unwrap();
        let cells = Vec::from_iter(line.split_whitespace());
        let size =
            |at: usize| cells[at].parse::<f64>().unwrap() * if cells[at + 1] == "MB" { 1e6 } else { 1e3 };
        assert!(
            [cells[0], cells[7]] == [rows, files] && size(1) > size(3) && size(3) > 3.0 * size(5),
            "{shown}"
        );
    }
    let files = scratch.shell("find . -name 'part-*.orc' | wc -l").stdout();
    assert_eq!(cells("orcsieve write")[0], files.trim());
    assert!(cells("orcsieve write")[2].parse::<f64>().unwrap() < 1.1, "{shown}");
    let suggestion = shown.rsplit_once("Try: orcsieve").unwrap().1;
    assert_eq!(scratch.shell(&format!("$orcsieve{suggestion}")).stdout().matches("9668").count(), 2);
}

#[test]
fn the_demo_replaces_no_file_of_the_users() {
    let scratch = Scratch::with_flows();
    scratch.run(&["demo", "."]).fails(1, "flows.orc: the demo would replace this");
    assert_eq!(scratch.shell("ls -A").stdout(), "flows.orc\n");
}
