import json
import subprocess
import sys

import orcsieve
import pytest
from tables import FLOWS


@pytest.mark.parametrize("path", [FLOWS, FLOWS.with_name("flows-*.orc")], ids=["file", "table"])
def test_it_gives_what_the_command_prints(path):
    printed = subprocess.check_output([sys.executable, "-m", "orcsieve", "inspect", path, "--json"])
    described = orcsieve.inspect(path)
    assert (described, described["rows"]) == (json.loads(printed), 20_000)


def test_a_mistyped_path_is_an_error(tmp_path):
    with pytest.raises(orcsieve.NotFoundError):
        orcsieve.inspect(tmp_path / "absent")
