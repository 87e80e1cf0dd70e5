"""The kernels' source as one string, since CuPy's cache does not look into included files."""

from pathlib import Path

import numpy as np

from sgs_kernels import layout as common
from sgs_kernels.cuda import layout
from sgs_kernels.cuda.layout import Variant

KERNEL = "run_shard"
OPTIONS = ("--std=c++17",)

FILES = (
    *("team.cuh", "chain.cuh", "random.cuh", "scores.cuh", "selection.cuh", "operators.cuh"),
    *("forest.cuh", "initializers.cuh", "tally.cuh", "search.cu"),
)

_TYPES = {"uint8": "unsigned char", "uint16": "unsigned short", "uint32": "unsigned"}
_TYPES |= {"int32": "int", "int64": "i64"}
_RECORDS = {
    **{name: getattr(layout, name.upper()) for name in ("Node", "Use", "Pair", "Status", "Best")},
    **{
        name: getattr(common, name.upper()) for name in ("Table", "Term", "Vertex", "Axis", "Entry")
    },
    "Row": common.ROW,
    "Job": layout.JOB,
}
_CONSTANTS = {
    common: "UN FS FDP BDP AG AN MG MN NU SS SUCCEEDED CUT_OFF GAVE_UP RUN_FLIPS RUN_OPERATIONS "
    "EXACT EXACT_BITS OCTAVE_BITS BINS NIL FORCED",
    layout: "MAX_THREADS SHORT_BINS NO_BEST BEGIN RESUME CENSOR",
}


def _struct(name: str, dtype: np.dtype[np.void]) -> str:
    members = [
        f"{_TYPES[dtype[field].base.name]} {field}{''.join(f'[{n}]' for n in dtype[field].shape)};"
        for field in dtype.names or ()
    ]
    size = f'static_assert(sizeof({name}) == {dtype.itemsize}, "{name} differs from NumPy");'
    return f"struct {name} {{ {' '.join(members)} }};\n{size}"


def _header(variant: Variant) -> str:
    """The layouts and the variant as C++."""
    constants = {
        name: getattr(module, name)
        for module, names in _CONSTANTS.items()
        for name in names.split()
    }
    constants |= {name.upper(): int(value) for name, value in variant._asdict().items()}
    constants["HISTOGRAMS"] = len(common.HISTOGRAMS)
    types = {
        "State": variant.state_type,
        "Offset": variant.offset_type,
        "Score": variant.score_type,
    }
    return "\n".join(
        [
            "typedef long long i64;",  # NVRTC has no <stdint.h>
            "typedef unsigned long long u64;",
            *(f"typedef {_TYPES[np.dtype(kind).name]} {name};" for name, kind in types.items()),
            *(
                f"constexpr {'int' if abs(value) < 2**31 else 'i64'} {name} = {value};"
                for name, value in constants.items()
            ),
            f"#define EXP2_COEFFICIENTS {{{', '.join(map(str, common.EXP2_COEFFICIENTS))}}}",
            *(_struct(name, dtype) for name, dtype in _RECORDS.items()),
        ]
    )


def source_for(variant: Variant) -> str:
    folder = Path(__file__).parent
    files = [f'#line 1 "{name}"\n{(folder / name).read_text("utf-8")}' for name in FILES]
    return "\n".join([_header(variant), *files])
