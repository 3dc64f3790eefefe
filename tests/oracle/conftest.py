import numpy as np
import pytest

from tests.cli.conftest import cli  # noqa: F401


@pytest.fixture(autouse=True)
def _in_an_empty_folder(tmp_path, monkeypatch):
    """Replay files are written beside the user, and the implementations overflow on purpose."""
    monkeypatch.chdir(tmp_path)
    with np.errstate(all="ignore"):
        yield
