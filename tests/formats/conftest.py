import pytest

from sgs_jit.formats.load import load_network
from sgs_jit.model.errors import InputError


@pytest.fixture
def load(tmp_path):
    """Save text or bytes under a name, and load it."""

    def load(name, content):
        path = tmp_path / name
        path.write_bytes(content.encode() if isinstance(content, str) else content)
        return load_network(path)

    return load


@pytest.fixture
def refusal(load, tmp_path):
    """The one-line message that refuses a file, less the path that it must start with."""

    def refusal(name, content):
        with pytest.raises(InputError) as caught:
            load(name, content)
        path, _, message = str(caught.value).partition(": ")
        assert path == str(tmp_path / name)
        assert "\n" not in message
        return message

    return refusal
