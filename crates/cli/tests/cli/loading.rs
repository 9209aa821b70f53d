//! `orcsieve write` on input as it comes, and with `--select`.

use std::fs;

use crate::support::{Run, Scratch};

const CSV: &str = "ORCID,city\n1,Zürich\n2,\"a, [b]\"\n";

/// Runs `script`, which writes the table `t`, in a folder with `files`.
fn load(files: &[(&str, &str)], script: &str) -> (Scratch, Run) {
    let scratch = Scratch::with(&[]);
    files.iter().for_each(|(name, content)| scratch.write(name, content));
    let run = scratch.shell(script);
    (scratch, run)
}

#[track_caller]
fn rows((scratch, run): (Scratch, Run)) -> String {
    run.stdout();
    scratch.csv(&["t"])
}

#[test]
fn compressed_text_pipes_and_arrays_give_the_plain_files_rows() {
    let lines = "{\"ORCID\":1,\"city\":\"Zürich\"}\n{\"ORCID\":2,\"city\":\"a, [b]\"}\n";
    let array = "\u{feff}\n[\r\n  {\n \"ORCID\": 1, \"city\": \"Zürich\"\n  } ,\n  {\"ORCID\":2,\"city\":\"a, [b]\"}\n]\n";
    let files = [("in.csv", CSV), ("in.jsonl", lines), ("in.json", array)];
    let through = "$orcsieve write in.csv --output u && $orcsieve scan u --format";
    for script in [
        "gzip in.csv && $orcsieve write in.csv.gz",
        "(head -2 in.csv | gzip; tail -1 in.csv | gzip) > IN.TSV.GZ && $orcsieve write IN.TSV.GZ",
        "$orcsieve write - < in.csv",
        "gzip < in.csv | $orcsieve write -",
        "$orcsieve write <(head -2 in.csv) <(sed 2d in.csv) --threads 1",
        "gzip < in.jsonl > log.gz && $orcsieve write log.gz",
        "$orcsieve write in.json",
        "cat in.json | $orcsieve write -",
        &format!("{through} parquet | $orcsieve write -"),
        &format!("{through} orc | $orcsieve write -"),
    ] {
        assert_eq!(rows(load(&files, &format!("{script} --output t"))), CSV, "{script}");
    }
    let scratch = Scratch::with(&[]);
    scratch.write("in.csv.zst", zstd::encode_all(CSV.as_bytes(), 3).unwrap());
    let run = scratch.run(&["write", "in.csv.zst", "--output", "t"]);
    assert_eq!(rows((scratch, run)), CSV);
}

#[test]
fn input_that_is_cut_short_or_packed_otherwise_writes_nothing() {
    let cases = [
        (
            "(echo n; seq 9999) | gzip | head -c -5 > in.csv.gz; $orcsieve write in.csv.gz",
            "in.csv.gz: unpacking gzip",
        ),
        ("printf 'PK\\3\\4rest' > in.csv; $orcsieve write in.csv", "a zip archive or a workbook is not read"),
        ("true | $orcsieve write -", "/dev/stdin: nothing to write"),
        ("printf 'a,b\\n1\\n' | $orcsieve write -", "/dev/stdin: line 2: the row has 1 fields"),
        (r#"printf '[{"a":1},\n{"a":"]\\""}' | $orcsieve write -"#, "line 2: the array is not closed"),
        (r#"printf '[{"a":1},\n\n]' | $orcsieve write -"#, "line 3: bad JSON"),
        (r#"printf '[{"a":1} {"a":2}]' | $orcsieve write -"#, "line 1: bad JSON"),
        (r#"printf '[{"a":1}]\n[{"a":2}]' | $orcsieve write -"#, "line 2: more follows the array"),
    ];
    for (script, cause) in cases {
        let (scratch, run) = load(&[], &format!("{script} --output t"));
        run.fails(1, cause);
        assert!(fs::read_dir(scratch.path("t")).map_or(0, Iterator::count) == 0, "{script}");
    }
}

#[test]
fn dates_are_read_in_the_given_formats() {
    let csv = "day,at,note,n\n01/02/2024,31.01.2024 13:05 +0100,01/02/2024,20240131\n\
               31/12/2024,1.2.2024 00:00 +0000,soon,20240201\n2024-03-04,,later,20240202\n";
    let formats = "--date-format dd/MM/yyyy --date-format '%d.%m.%Y %H:%M %z'";
    let write = |flags: &str| load(&[("in.csv", csv)], &format!("$orcsieve write in.csv --output t {flags}"));
    let expected = "day,at,note,n\n2024-02-01,2024-01-31T12:05:00,01/02/2024,20240131\n\
                    2024-12-31,2024-02-01T00:00:00,soon,20240201\n2024-03-04,,later,20240202\n";
    assert_eq!(rows(write(formats)), expected);
    let packed = format!("{formats} --date-format yyyyMMdd");
    write(&packed).1.fails(2, "--schema 'day date'");
    assert!(rows(write(&format!("{packed} --schema 'n date'"))).ends_with("later,2024-02-02\n"));
    write("--date-format yyyy.MM").1.fails(2, "--schema 'day date'");
    write("").1.fails(1, "as in --date-format dd/MM/yyyy");
    write("--date-format MM/dd/yyyy").1.fails(1, "line 3: `31/12/2024` in column `day` is not a date");
    write(&format!("{formats} --date-format MM/dd/yyyy")).1.fails(1, "is 2024-02-01 by one --date-format");
    write("--date-format dd/mm/yyyy").1.fails(2, "no month");

    let json = r#"[{"a":{"on":["01/02/2024"]},"s":"01/02/2024","t":1706706000},{"s":"x"},{"s":"y"}]"#;
    let script =
        "$orcsieve write in.json --output t --date-format dd/MM/yyyy --date-format %s --schema 't timestamp'";
    let expected = "a,s,t\n\"{\"\"on\"\":[\"\"2024-02-01\"\"]}\",01/02/2024,2024-01-31T13:00:00\n,x,\n,y,\n";
    assert_eq!(rows(load(&[("in.json", json)], script)), expected);
}

#[test]
fn select_renames_casts_and_derives_columns() {
    let json = "{\"id\":1,\"ts\":\"2024-01-31 23:30:00\",\"who\":{\"mail\":\"a@b.c\"},\"secret\":1}\n\
                {\"id\":2,\"ts\":\"2024-02-01 00:30:00\"}\n{\"id\":3}";
    let write = |select: &str| {
        let flags = "--output t --where 'id < 3' --partition-by day";
        load(&[("in.jsonl", json)], &format!("$orcsieve write in.jsonl {flags} --select \"{select}\""))
    };
    let select = "* EXCEPT (secret, who, id), CAST(id AS smallint), split(who.mail, '@')[2] AS host, \
                  id > 1 AS late, 'x' AS source, date(ts) AS day";
    let (scratch, run) = write(select);
    assert_eq!(scratch.run(&["inspect", "t", "--json"]).json()["columns"][1]["type"], "smallint");
    let expected = "ts,id,host,late,source,day\n2024-01-31T23:30:00,1,b.c,false,x,2024-01-31\n\
                    2024-02-01T00:30:00,2,,true,x,2024-02-01\n";
    assert_eq!(rows((scratch, run)), expected);
    assert_eq!(rows(write("who.mail, id AS day")), "mail,day\na@b.c,1\n,2\n");
    for (select, cause) in [
        ("id + 1", "--select: give `id + 1` a name with AS"),
        ("id day", "expected AS, a comma or the end"),
        ("*, 1 AS day, 2 AS ID", "two columns are called `ID`"),
        ("idd AS day", "did you mean `id`"),
        ("* EXCEPT (secrets), 1 AS day", "did you mean `secret`"),
        ("id, sum(id) AS day", "aggregate"),
        (
            "CAST(who.mail AS int) AS n, 1 AS day",
            "column `n`: Cannot cast string 'a@b.c' to value of int type",
        ),
    ] {
        write(select).1.fails(2, cause);
    }
    write("repeat('x', id * 999999999) AS s, 1 AS day").1.fails(1, "grow by more than 256 MiB");
}

#[test]
fn selected_text_takes_the_tables_types_only_where_it_passes_unchanged() {
    let files = [("old.csv", "code,day\n007,2024-01-31\n"), ("new.csv", "zip,day\n1.50,Feb 1 2024\n")];
    let script = "$orcsieve write old.csv --output t && $orcsieve write new.csv --output t --mode append \
                  --schema 'day string' --select \"zip AS code, to_date(day, 'MMM d yyyy') AS day\"";
    let (scratch, run) = load(&files, script);
    run.stdout();
    assert_eq!(
        scratch.csv(&["t", "--order-by", "day", "--limit", "9"]),
        "code,day\n007,2024-01-31\n1.50,2024-02-01\n"
    );
}

#[test]
fn text_that_is_selected_twice_keeps_its_zeros_for_the_string() {
    let files = [("old.csv", "n,s\n1,x\n"), ("new.csv", "a\n007\n")];
    let script = "$orcsieve write old.csv --output t && $orcsieve write new.csv --output t --mode append \
                  --select 'CAST(a AS bigint) AS n, a AS s'";
    for script in [script, &script.replace("CAST(a AS bigint)", "a")] {
        let (scratch, run) = load(&files, script);
        run.stdout();
        assert_eq!(scratch.csv(&["t", "--where", "n = 7"]), "n,s\n7,007\n");
    }
    let twice =
        "$orcsieve write old.csv --output t 2>/dev/null && $orcsieve scan t --select n,n --output t.parquet";
    load(&files, twice).1.fails(2, "`n` is selected twice");
}

#[test]
fn only_a_type_for_its_labels_column_keeps_a_total() {
    let files = [("in.csv", "name,zip,amount\nA,01234,1\nTotal,,1\n")];
    let write =
        |schema| load(&files, &format!("$orcsieve write in.csv --output t --schema '{schema} string'"));
    write("zip").1.fails(1, "naming `name` in --schema");
    assert_eq!(rows(write("name")), files[0].1);
}

#[test]
fn a_table_is_not_selected_into_itself_and_a_schema_names_only_columns_of_the_input() {
    let scratch = Scratch::with(&[("t/k=1/a", "people"), ("t/k=2/a", "people-evolved")]);
    let before = scratch.csv(&["t"]);
    for mode in ["append", "overwrite-partitions"] {
        let run = scratch.run(&["write", "t", "--output", "t", "--mode", mode, "--select", "id, k"]);
        run.fails(2, "write to another folder");
    }
    assert_eq!(scratch.csv(&["t"]), before);
    let run = scratch.run(&["write", "t", "--output", "u", "--schema", "id bigint, nmae string"]);
    run.fails(2, "--schema: no input file has this: unknown column `nmae`; did you mean `name`?");

    scratch.write("late.csv", "id,late\n9,x\n");
    scratch.shell("$orcsieve write late.csv --output t/k=3").stdout();
    scratch
        .run(&["write", "t", "--output", "u", "--schema", "late string, k int", "--where", "k = 1"])
        .stdout();
}

#[test]
fn the_default_size_holds_where_a_filter_empties_most_files() {
    let scratch = Scratch::with(&[]);
    (0..30)
        .for_each(|file| scratch.write(&format!("in/{file:02}.csv"), format!("id,n\n{file},1\n{file},2\n")));
    let run = scratch.run(&["write", "in", "--output", "t", "--where", "id % 2 = 1"]);
    assert!(run.stderr().starts_with("wrote 30 rows as 1 file"), "{}", run.stderr());
}
