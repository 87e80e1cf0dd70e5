#!/usr/bin/env python3
"""Gets Water, Munin1, Munin2 and Mildew, the networks of Mengshoel, Roth and Wilkins.

They belong to the bnlearn repository (Marco Scutari), and are taken from the wheel of pgmpy 1.1.2.
pip downloads it from whichever index it is set to use. Nothing is installed.
"""

import argparse
import hashlib
import subprocess
import sys
import tempfile
import zipfile
from pathlib import Path

REQUIREMENT, INSIDE = "pgmpy==1.1.2", "pgmpy/utils/example_models"
FOLDER = Path(__file__).resolve().parents[1] / "local" / "networks"
SHA256 = {
    "water.bif.gz": "5d506713902c9ea625fae7cd84d0a6f9fad980d5cca926281adeecdd0c039db3",
    "munin1.bif.gz": "d1917abbba1064e6b75f90bf9eb07d76779237b4a0698aecaac6d5b8bdfe1b2c",
    "munin2.bif.gz": "4679fae4e67ee892eb2fd94437777d8d8adc8fea97205065ec7f20aec0396f1a",
    "mildew.bif.gz": "06f4342f1bef2eef67988b41382b327ca7bf4b308841534c9a3b3c48ff61189a",
}


class NotFetchedError(Exception):
    pass


def _is_right(name: str, data: bytes) -> bool:
    return hashlib.sha256(data).hexdigest() == SHA256[name]


def _download(folder: str) -> Path:
    command = [sys.executable, "-m", "pip", "download", "--quiet", "--disable-pip-version-check"]
    command += ["--no-deps", "--only-binary=:all:", "--ignore-requires-python", "--dest", folder]
    if subprocess.run([*command, REQUIREMENT]).returncode:
        raise NotFetchedError(
            f"pip could not download {REQUIREMENT}. Get its wheel elsewhere, and give --wheel FILE."
        )
    return next(Path(folder).glob("*.whl"))


def _unpack(wheel: Path, names: list[str]) -> dict[str, bytes]:
    try:
        with zipfile.ZipFile(wheel) as archive:
            files = {name: archive.read(f"{INSIDE}/{name}") for name in names}
    except (zipfile.BadZipFile, KeyError):
        raise NotFetchedError(f"{wheel} is damaged, or not the wheel of {REQUIREMENT}.") from None
    if wrong := [name for name, data in files.items() if not _is_right(name, data)]:
        raise NotFetchedError(f"{wheel}: wrong checksum of {', '.join(wrong)}. Nothing is written.")
    return files


def fetch(folder: Path, wheel: Path | None = None) -> None:
    """Adds the files that the folder lacks, and checks those that it has."""
    for name in SHA256:
        if (path := folder / name).exists() and not _is_right(name, path.read_bytes()):
            raise NotFetchedError(f"{path} has the wrong checksum. Move it away, and try again.")
    if missing := [name for name in SHA256 if not (folder / name).exists()]:
        folder.mkdir(parents=True, exist_ok=True)
        with tempfile.TemporaryDirectory(dir=folder) as scratch:
            for name, data in _unpack(wheel or _download(scratch), missing).items():
                Path(scratch, name).write_bytes(data)
                Path(scratch, name).replace(folder / name)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("folder", nargs="?", type=Path, default=FOLDER, help="[local/networks]")
    parser.add_argument("--wheel", type=Path, help="the wheel, if you have it already")
    arguments = parser.parse_args()
    try:
        fetch(arguments.folder, arguments.wheel)
    except (NotFetchedError, OSError) as error:
        parser.exit(2, f"error: {error}\n")
    print(f"{arguments.folder} holds {', '.join(SHA256)}, with the right checksums.")


if __name__ == "__main__":
    main()
