"""The setting of the examples in docstrings. The tests' own fixtures are in tests/conftest.py."""

import pytest


@pytest.fixture(autouse=True)
def examples_in_an_empty_folder(request: pytest.FixtureRequest) -> None:
    if isinstance(request.node, pytest.DoctestItem):
        request.getfixturevalue("monkeypatch").chdir(request.getfixturevalue("tmp_path"))
