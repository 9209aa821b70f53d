import orcsieve
import pytest
from tables import ids


def test_an_index_is_built_used_and_dropped(flows, tmp_path):
    files = len(orcsieve.write(flows, tmp_path, partition_by="protocol", tasks=8).files)
    status = orcsieve.index(tmp_path, ["imsi", "ip"])
    assert status == orcsieve.index_status(tmp_path)
    covered = [(column.name, column.files_covered, column.rows_covered) for column in status.columns]
    assert (status.files, covered) == (files, [("imsi", files, 20_000), ("ip", files, 20_000)])

    for use_index, pruned in [(True, files - 1), (False, 0)]:
        rows = orcsieve.scan(tmp_path, where_in={"imsi": flows["imsi"][9:10]}, use_index=use_index)
        assert (ids(rows), rows.metrics["files_pruned_by_index"]) == ([9], pruned)

    with pytest.raises(ValueError, match="empty"):
        orcsieve.drop_index(tmp_path, [])
    orcsieve.drop_index(tmp_path, "ip")
    assert [column.name for column in orcsieve.index_status(tmp_path).columns] == ["imsi"]
    orcsieve.drop_index(tmp_path)
    assert orcsieve.index_status(tmp_path).columns == []


def test_a_damaged_index_warns_and_loses_no_row(flows, tmp_path):
    orcsieve.write(flows, tmp_path)
    orcsieve.index(tmp_path, "record_id")
    for segment in tmp_path.glob("_orcsieve/*.keys"):
        segment.write_bytes(bytes(segment.stat().st_size))
    with pytest.warns(orcsieve.IndexWarning):
        assert ids(orcsieve.scan(tmp_path, where="record_id = 9")) == [9]


def test_a_file_that_cannot_be_indexed_is_warned_of(damaged):
    with pytest.warns(orcsieve.IndexWarning, match=r"b\.orc"):
        assert orcsieve.index(damaged, "ip").columns[0].files_covered == 1


@pytest.mark.parametrize(
    "call", [orcsieve.index_status, orcsieve.drop_index, lambda path: orcsieve.index(path, "a")]
)
def test_a_mistyped_path_is_an_error(call, tmp_path):
    with pytest.raises(orcsieve.NotFoundError):
        call(tmp_path / "absent")
