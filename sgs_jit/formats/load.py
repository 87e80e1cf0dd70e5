"""From what a user names to a network and its evidence."""

import os
from collections.abc import Iterable, Mapping
from dataclasses import replace
from pathlib import Path
from typing import Any

from sgs_jit.formats import bif, cnf, uai
from sgs_jit.formats import evidence as evidence_file
from sgs_jit.formats.files import blaming, extension, read_text
from sgs_jit.model import spec
from sgs_jit.model.errors import InputError, suggestion
from sgs_jit.model.evidence import Observations
from sgs_jit.model.examples import EXAMPLES
from sgs_jit.model.network import Network

NetworkSource = str | os.PathLike[str] | Network
EvidenceItem = str | os.PathLike[str] | Mapping[Any, Any]
EvidenceSource = EvidenceItem | Iterable[EvidenceItem] | None

# Each module has `read(text)`, `write(network)` and a `SIGNATURE` that matches its files' start.
FORMATS = {".bif": bif, ".uai": uai, ".cnf": cnf}


def load_network(source: NetworkSource) -> Network:
    """Read a file, run a generator such as `bpart:v=30,c=102`, or build `example:asia`."""
    if isinstance(source, Network):
        return source
    if not isinstance(source, str | os.PathLike) or source == "":
        raise InputError(f"{source!r} is not a network. Name a file, a generator or example:asia.")
    name = os.fspath(source)
    with blaming(name):
        path = os.path.expanduser(name)
        # A file wins over a bare `random` or `bpart`, but never over a whole spec.
        if (
            isinstance(source, str)
            and spec.is_spec(name)
            and (":" in name or not os.path.isfile(path))
        ):
            network = spec.build(name)
        elif not os.path.exists(path) and (hint := _spec_hint(name)):
            raise InputError(f"there is no such file or generator.{hint}")
        else:
            network = _read_network(Path(path))
    for table in network.tables:
        table.values.setflags(write=False)
    return replace(network, source=name)


def load_evidence(network: Network, evidence: EvidenceSource) -> dict[int, int]:
    """Node -> state as indices, in node order, from the network's own evidence and that given.

    `evidence` is a mapping of names, a file, `NAME=STATE`, or a sequence of these.
    """
    observations = Observations(network)
    if evidence is not None:
        single = isinstance(evidence, str | bytes | Mapping) or not isinstance(evidence, Iterable)
        items: Any = [evidence] if single else evidence
        for item in items:
            _observe(observations, item)
    return dict(sorted(observations.evidence.items()))


def _spec_hint(name: str) -> str:
    """Advice for a missing file that looks like a misspelt generator or example."""
    kind, colon, _ = name.partition(":")
    if colon and kind.isalpha() and len(kind) > 1:  # one letter is a Windows drive
        return f"{suggestion(kind, spec.KINDS)} A spec starts with {':, '.join(spec.KINDS)}:."
    return f" Did you mean 'example:{name}'?" if name in EXAMPLES else ""


def _read_network(path: Path) -> Network:
    text = read_text(path)
    module = FORMATS.get(extension(path))
    module = module or next((own for own in FORMATS.values() if own.SIGNATURE.match(text)), None)
    if module is None:
        raise InputError(
            f"the format is not recognised. Save the network as one of {', '.join(FORMATS)}."
        )
    return module.read(text)


def _observe(observations: Observations, item: object) -> None:
    if isinstance(item, Mapping):
        with blaming("evidence"):
            for name, state in item.items():
                observations.observe_name(str(name), state)
    elif isinstance(item, str) and _is_pair(observations, item):
        with blaming(f"evidence {item}"):
            observations.observe_pair(item)
    elif isinstance(item, str | os.PathLike) and item != "":
        path = os.path.expanduser(item)
        with blaming(f"evidence {os.fspath(item)}"):
            if not os.path.exists(path):
                raise InputError("there is no such file. Give a JSON or .evid file, or NAME=STATE.")
            evidence_file.read(read_text(Path(path)), observations)
    else:
        raise InputError(f"{item!r} is not evidence. Give a file, NAME=STATE or a mapping.")


def _is_pair(observations: Observations, text: str) -> bool:
    """A path may hold `=` too, so an existing file wins unless the text starts with a node."""
    name, sign, _ = text.partition("=")
    return bool(sign) and (
        name in observations.nodes or not os.path.isfile(os.path.expanduser(text))
    )
