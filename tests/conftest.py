from pathlib import Path

import pytest


@pytest.fixture(scope="session")
def shared():
    """The folder of public networks and known answers beside the checkout, where there is one."""
    folder = Path(__file__).resolve().parents[2] / "shared"
    if not (folder / "networks").is_dir():
        pytest.skip("../shared is missing")
    return folder
