import re

import orcsieve
from tables import FLOWS, ROOT


def test_the_manuals_examples_print_what_their_comments_say(s3, tmp_path, monkeypatch, capsys):
    monkeypatch.chdir(tmp_path)
    (tmp_path / "tests").symlink_to(ROOT / "tests")
    names = dict(zip(["endpoint", "key", "secret"], s3.values(), strict=True))
    examples = re.findall(r"```python\n(.*?)```", (ROOT / "docs/python.md").read_text(), re.DOTALL)
    assert len(examples) > 5
    for example in examples:
        exec(example, names)
        assert capsys.readouterr().out.splitlines() == re.findall(r"print\(.*\)  # (.*)", example)


def test_the_recipe_runs(tmp_path, monkeypatch):
    monkeypatch.chdir(tmp_path)
    orcsieve.write(orcsieve.scan(FLOWS), "flows")
    recipe, _of_spark = re.findall(r"```python\n(.*?)```", (ROOT / "docs/recipes.md").read_text(), re.DOTALL)
    names = {}
    exec(recipe, names)
    assert names["rows"].shape == (3, 14)
