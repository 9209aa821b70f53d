//! `orcsieve delete`.

use crate::support::Scratch;

const ORDERS: &str = "id,name,day\n1,Ann,1\n2,Bo,1\n3,,1\n4,Ann,2\n5,Bo,3\n";

fn table(flags: &str) -> Scratch {
    let scratch = Scratch::with(&[]);
    scratch.write("orders.csv", ORDERS);
    scratch.shell(&format!("$orcsieve write orders.csv --output t {flags}")).stdout();
    scratch
}

fn ids(scratch: &Scratch) -> String {
    scratch.csv(&["t", "--select", "id", "--order-by", "id", "--limit", "9"]).replace(['i', 'd', '\n'], "")
}

#[test]
fn the_same_rows_go_however_the_table_is_partitioned() {
    for flags in ["", "--partition-by day", "--partition-by name", "--partition-by day,name"] {
        for (filter, left) in [
            ("name = 'Ann'", "235"),
            ("name <> 'Ann'", "134"),
            ("name = 'Ann' AND day = 1", "2345"),
            ("day = 2 OR name IS NULL", "125"),
            ("name = 'Anne'", "12345"),
            ("true", ""),
        ] {
            let scratch = table(flags);
            scratch.run(&["delete", "t", "--where", filter]).stdout();
            assert_eq!(ids(&scratch), left, "{filter} {flags}");
        }
    }
}

#[test]
fn other_partitions_keep_their_files_and_the_index_loses_the_keys() {
    let scratch = table("--partition-by day && $orcsieve index t --columns name");
    let files = || scratch.shell("ls t/day=1 t/day=2").stdout();
    let before = files();
    let said = scratch.shell("$orcsieve delete t --where \"name = 'Bo'\" --dry-run 2>&1").stdout();
    assert!(said.starts_with("would delete 2 rows"), "{said}");
    scratch.shell("$orcsieve delete t --where \"name = 'Bo' AND day = 3\"").stdout();
    assert_eq!((ids(&scratch), files()), ("1234".into(), before));
    assert_eq!(scratch.csv(&["t", "--where", "name = 'Bo'", "--select", "id"]), "id\n2\n");
}

#[test]
fn a_mistake_deletes_nothing() {
    let scratch = table("");
    scratch.run(&["delete", "t", "--where", "nam = 'Ann'"]).fails(2, "did you mean `name`");
    scratch.run(&["delete", "t", "--where", "id = 1", "--schema", "id bigint"]).fails(2, "would lose");
    scratch.run(&["delete", "u", "--where", "id = 1"]).fails(2, "there is no table here");
    for list in ["'s3://bucket/names.txt'", "'s3://bucket/names.csv', 'name'"] {
        let filter = format!("VALUE_EXIST_IN_FILE(name, {list})");
        scratch.run(&["delete", "t", "--where", &filter]).fails(2, "a list must be a local file");
    }
    assert_eq!(ids(&scratch), "12345");
    assert!(!scratch.path("u").exists());
}
