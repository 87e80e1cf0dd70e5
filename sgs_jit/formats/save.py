"""From a network to its file, with its own evidence beside it."""

from collections.abc import Iterable
from pathlib import Path

from sgs_jit.formats import evidence
from sgs_jit.formats.files import COMPRESSIONS, blaming, check_writable, extension, write_texts
from sgs_jit.formats.load import FORMATS
from sgs_jit.model.errors import InputError
from sgs_jit.model.network import Network

_WRITTEN = [suffix for suffix, module in FORMATS.items() if hasattr(module, "write")]


def check_destination(path: Path, *, overwrite: bool) -> None:
    with blaming(path):
        if extension(path) not in _WRITTEN:
            raise InputError(
                f"the name does not say which format to write, of those offered. End it in one of "
                f"{', '.join(_WRITTEN)}, with {' or '.join(COMPRESSIONS)} after that to compress."
            )
    check_writable(path, overwrite=overwrite)


def save_network(network: Network, path: Path, *, overwrite: bool = False) -> list[Path]:
    """Write the format that the extension names. Returns the paths written, the network's first."""
    check_destination(path, overwrite=overwrite)
    kind = extension(path)
    texts: dict[Path, Iterable[str]] = {path: FORMATS[kind].write(network)}
    plain = path.with_suffix("") if path.suffix.lower() in COMPRESSIONS else path
    if network.evidence and kind == ".uai":
        texts[plain.with_name(plain.name + ".evid")] = [evidence.write_evid(network.evidence)]
    elif network.evidence and kind != ".cnf":  # a formula's clauses are true by definition
        texts[plain.with_suffix(".evidence.json")] = [evidence.write_json(network)]
    write_texts(texts, overwrite=overwrite)
    return list(texts)
