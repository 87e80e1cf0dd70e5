import pytest

from tests.formats.kiln import CONTENTS
from tests.formats.samples import contents

ROOTS = """belief network "kiln"
node fuel { name : "a; {b}"; type : discrete[2] =
  { "wood", "gas" }; position : (9, 44); }
node draft { type : discrete [ 3 ] = { "2", "0", "1" }; }
node glaze { type : discrete [ 2 ] = { "matt", "gloss" }; }
probability ( fuel ) { 0.25, 0.75; }
probability ( draft ) { 0.333, 0.333, 0.333; }
probability ( glaze | fuel, draft ) {
"""
KILN = f"""{ROOTS}(0, 0) : 0.1, 0.9; (1, 0) : 0.4, 0.6; (0, 1) : 0.2, 0.8;
(1, 1) : 0.5, 0.5; (0, 2) : 0.3, 0.7; (1, 2) : 0.6, 0.4; }}
"""
ZERO_KEYS = ROOTS + "".join(f"(0, 0, 0) : .{p}\n, .{10 - p}\n;" for p in range(1, 7)) + "}"


@pytest.mark.parametrize(
    "text",
    [
        KILN,
        ZERO_KEYS,
        KILN.partition("\n")[2],
        KILN.replace("(0, 1) :", "default :"),
        KILN.replace('"kiln"', '"kiln" properties { type a = array of real, "b"; } // c'),
    ],
    ids=range(5),
)
def test_dialects_give_the_same_network(load, text):
    assert contents(load("kiln.dsc", text)) == CONTENTS


def test_unnamed_states_are_numbered(load):
    assert load("kiln.dsc", KILN.replace('"wood", "gas"', '"", ""')).states[0] == ("0", "1")


@pytest.mark.parametrize(
    ("text", "parts"),
    [
        (KILN.replace("(1, 1) : 0.5, 0.5;", ""), ["'glaze'", "no row for (gas, 0)"]),
        (KILN.replace("(1, 1)", "(1, 0)"), ["line 10", "two rows for (gas, 2)"]),
        (KILN.replace("(1, 1)", "(2, 1)"), ["line 10", "'2, 1'", "counting from 0"]),
        (KILN.replace("(1, 1)", "(1)"), ["line 10", "each parent"]),
        (KILN.replace("(1, 1)", "function : plus; (1, 1)"), ["'glaze'", "'plus'"]),
        (KILN.replace("[ 3 ]", "[ 4 ]"), ["line 4", "declares 4 states and lists 3"]),
        (KILN.replace("discrete [ 3 ]", "continuous"), ["'draft'", "continuous"]),
        (KILN.replace("node draft", "decision draft"), ["'draft'", "decision"]),
        (ZERO_KEYS.replace("(0, 0, 0) : .6\n, .4\n;", ""), ["'glaze'", "5 rows where 6"]),
    ],
    ids=range(9),
)
def test_faults_are_named(refusal, text, parts):
    message = refusal("kiln.dsc", text)
    assert all(part in message for part in parts), message
