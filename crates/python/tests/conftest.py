import os
import socket
import subprocess
import urllib.request
from pathlib import Path

import pyarrow as pa
import pyarrow.orc
import pytest
from tables import FLOWS, ROOT, Store, wide_rows


@pytest.fixture(autouse=True)
def no_ambient_credentials(monkeypatch):
    for name in list(os.environ):
        if name.startswith(("AWS_", "AZURE_", "GOOGLE_")) or name.lower().endswith("_proxy"):
            monkeypatch.delenv(name)
    monkeypatch.setenv("AWS_EC2_METADATA_DISABLED", "true")
    monkeypatch.setenv("AWS_CONFIG_FILE", os.devnull)
    monkeypatch.setenv("AWS_SHARED_CREDENTIALS_FILE", os.devnull)


@pytest.fixture(scope="session")
def flows():
    """The sample, as Apache ORC reads it."""
    return pa.orc.read_table(FLOWS)


@pytest.fixture(scope="session")
def wide(tmp_path_factory):
    """A file from Apache ORC's writer, of which the columns `id` and `ip` are a small part."""
    path = tmp_path_factory.mktemp("wide") / "wide.orc"
    pa.orc.write_table(wide_rows(), path, row_index_stride=1000, stripe_size=4 << 20, batch_size=1000)
    return path


@pytest.fixture
def damaged(tmp_path):
    """A table whose second file has a sound footer, and garbage for rows."""
    content = FLOWS.read_bytes()
    (tmp_path / "a.orc").write_bytes(content)
    (tmp_path / "b.orc").write_bytes(content[:100_000] + b"\xff" * 500_000 + content[600_000:])
    return tmp_path


@pytest.fixture
def store():
    with Store(FLOWS.read_bytes()) as server:
        yield server


@pytest.fixture(scope="session")
def s3(tmp_path_factory):
    """The options of a real S3 server, which has the sample as `s3://bucket/flows/sample.orc`."""
    with socket.create_server(("127.0.0.1", 0)) as probe:
        port = probe.getsockname()[1]
    command = [Path(ROOT, "tests/tools/serve-s3.sh"), tmp_path_factory.mktemp("s3"), str(port)]
    with subprocess.Popen(command, stdout=subprocess.PIPE, stderr=subprocess.DEVNULL, text=True) as server:
        try:
            if server.stdout.readline() != "ready\n":
                (pytest.fail if "CI" in os.environ else pytest.skip)(
                    "no server: see tests/tools/install-s3.sh"
                )
            endpoint = f"http://127.0.0.1:{port}"
            put = urllib.request.Request(
                f"{endpoint}/bucket/flows/sample.orc", FLOWS.read_bytes(), method="PUT"
            )
            put.add_header("Content-Type", "application/octet-stream")
            urllib.request.build_opener(urllib.request.ProxyHandler({})).open(put).close()
            yield {
                "aws_endpoint_url": endpoint,
                "aws_access_key_id": "test",
                "aws_secret_access_key": "test-secret",
            }
        finally:
            server.kill()
