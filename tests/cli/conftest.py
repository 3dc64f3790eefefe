import json
from dataclasses import dataclass

import pytest

from exactpred.cli.main import main


@dataclass
class Answer:
    code: int
    out: str
    err: str

    @property
    def json(self):
        return json.loads(self.out)


@pytest.fixture
def cli(capsys):
    """Runs one command line in this process."""

    def run(*words):
        code = main([str(word) for word in words])
        return Answer(code, *capsys.readouterr())

    return run


@pytest.fixture
def verify(cli, tmp_path, monkeypatch):
    """Saves a table as t.csv in an empty folder, and runs `verify` on it there."""
    monkeypatch.chdir(tmp_path)

    def run(table, *words):
        (tmp_path / "t.csv").write_text(table, encoding="utf-8")
        return cli("verify", "t.csv", *words)

    return run
