import orcsieve
import polars as pl
import pytest
from tables import FLOWS, NEEDLE, ids

TABLE = "s3://bucket/flows"


def test_every_call_takes_a_url(s3, tmp_path):
    expected = ids(orcsieve.scan(FLOWS, where=NEEDLE))
    assert orcsieve.index(TABLE, "ip", storage_options=s3).columns[0].rows_covered == 20_000
    rows = orcsieve.scan(TABLE, where=NEEDLE, storage_options=s3)
    assert (ids(rows), rows.metrics["files_indexed"]) == (expected, 1)
    lazy = orcsieve.scan_polars(TABLE, storage_options=s3)
    assert ids(lazy.filter(pl.col("ip").str.starts_with("97.134.")).collect()) == expected
    assert orcsieve.write(rows, tmp_path).rows == len(expected)
    assert sum(orcsieve.plan(TABLE, "port", tasks=2, storage_options=s3).task_weights) == 20_000
    assert orcsieve.inspect(TABLE, storage_options=s3)["rows"] == 20_000
    orcsieve.drop_index(TABLE, storage_options=s3)
    assert orcsieve.index_status(TABLE, storage_options=s3).columns == []


def test_a_stores_refusals_are_typed_and_hold_no_secret(s3):
    with pytest.raises(orcsieve.NotFoundError):
        orcsieve.scan(f"{TABLE}/absent.orc", storage_options=s3)
    with pytest.raises(orcsieve.StorageError, match="denied") as raised:
        orcsieve.scan(TABLE, storage_options=s3 | {"aws_secret_access_key": "wrong-secret"})
    assert "wrong-secret" not in str(raised.value)


def signatures(store, url, options):
    """Who signed the requests of a scan, and with which session tokens."""
    store.headers_seen.clear()
    assert orcsieve.scan(url, where=NEEDLE, storage_options=options).count() == 3
    return {
        (seen.get("Authorization", "").split("/")[0], seen["X-Amz-Security-Token"])
        for seen in store.headers_seen
    }


def test_aws_credentials_come_from_the_options_or_the_environment_and_never_both(
    store, monkeypatch, tmp_path
):
    (tmp_path / "credentials").write_text("[mine]\naws_access_key_id = profile\naws_secret_access_key = s\n")
    for name, value in {
        "AWS_ACCESS_KEY_ID": "ambient",
        "AWS_SECRET_ACCESS_KEY": "s",
        "AWS_SESSION_TOKEN": "ambient-token",
        "AWS_ENDPOINT_URL_S3": f"{store.endpoint}/elsewhere",
        "AWS_SHARED_CREDENTIALS_FILE": str(tmp_path / "credentials"),
    }.items():
        monkeypatch.setenv(name, value)
    url, endpoint, signed = (
        "s3://bucket/f.orc",
        {"AWS_ENDPOINT_URL": store.endpoint},
        "AWS4-HMAC-SHA256 Credential=",
    )
    assert signatures(store, url, endpoint) == {(f"{signed}ambient", "ambient-token")}
    assert signatures(store, url, endpoint | {"aws_profile": "mine"}) == {(f"{signed}profile", None)}
    assert signatures(store, url, endpoint | {"skip_signature": True}) == {("", None)}
    monkeypatch.setenv("AWS_SKIP_SIGNATURE", "true")
    monkeypatch.setenv("AWS_PROFILE", "absent")
    assert signatures(store, url, store.options) == {(f"{signed}given", None)}


def test_azure_options_outrank_a_connection_string(store, monkeypatch):
    ambient = f"AccountName=mine;AccountKey=a2V5;BlobEndpoint={store.endpoint}"
    monkeypatch.setenv("AZURE_STORAGE_CONNECTION_STRING", ambient)
    options = {"account_name": "mine", "endpoint": store.endpoint, "bearer_token": "given"}
    assert signatures(store, "az://bucket/f.orc", options) == {("Bearer given", None)}


def test_google_options_are_taken(store):
    options = {"google_base_url": store.endpoint, "google_skip_signature": True, "allow_http": True}
    assert signatures(store, "gs://bucket/f.orc", options) == {("", None)}


@pytest.mark.parametrize(
    ("change", "error", "cause"),
    [
        ({"secret": "s"}, orcsieve.InvalidArgumentError, "`secret` is unknown"),
        ({"access_key_id": ""}, orcsieve.InvalidArgumentError, "`access_key_id` is empty"),
        ({"access_key_id": None}, TypeError, "access_key_id"),
        ({"allow_http": False}, orcsieve.StorageError, "scheme"),
    ],
)
def test_a_bad_option_stops_the_scan_before_any_request(change, error, cause, store):
    with pytest.raises(error, match=cause):
        orcsieve.scan("s3://bucket/f.orc", storage_options=store.options | change)
    assert store.headers_seen == []
