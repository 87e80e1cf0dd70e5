import pytest

MODEL = """BAYES
3
2 1 3
3
2 2 0
1 1
1 2
6
 0.1 0.9 0.2 0.8 0 0
1
 1
3
 0.5 0.25 1e-1
"""


@pytest.mark.parametrize("text", [MODEL, " ".join(MODEL.split()), "# note\n" + MODEL])
def test_a_table_belongs_to_the_last_node_of_its_scope(load, text):
    network = load("m.uai", text)
    assert network.directed
    assert network.names == ("0", "1", "2")
    assert network.states == (("0", "1"), ("0",), ("0", "1", "2"))
    assert [table.scope for table in network.tables] == [(2, 0), (1,), (2,)]
    assert network.tables[0].values.tolist() == [[0.1, 0.9], [0.2, 0.8], [0, 0]]


def test_markov_tables_are_any_factors(load):
    network = load(
        "m.uai", "# 1 # note\nMARKOV 3 2 2 4  3  2 1 0  0  1 1  4 1 2 3 1e24  1 7  2 0 5"
    )
    assert not network.directed
    assert network.entries([0, 1, 3]) == [3, 7, 5]


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("BAYES", "BAYESIAN", ["line 1", "BAYES or MARKOV"]),
        ("2 1 3", "2 0 3", ["node '1' has no states"]),
        ("2 1 3", "2 1.5 3", ["line 3", "whole number"]),
        ("2 2 0", "2 3 0", ["line 5", "node 3"]),
        ("2 2 0", "2 0 0", ["lists node '0' twice"]),
        ("1 1\n", "1 2\n", ["node '2' has two tables"]),
        ("1 1\n", "0\n", ["no node"]),
        ("1 2\n", "2 0 2\n", ["cycle"]),
        ("6\n", "5\n", ["line 8", "declares 5", "needs 6"]),
        ("0.25", "x", ["line 13", "'x' is not a number"]),
        ("0.25", "-1", ["node '2'", "negative"]),
        ("0.25", "1e201", ["node '2'", "1e+200"]),
        (" 1e-1", "", ["line 13", "ends inside table 2"]),
        ("1e-1", "1e-1\n4", ["line 14", "follow the last table"]),
        ("2 2 0", "3 2 1 0 # 0", ["pyAgrum"]),
    ],
)
def test_faults_are_named(refusal, old, new, parts):
    message = refusal("m.uai", MODEL.replace(old, new))
    assert all(part in message for part in parts), message


def test_pgmpys_order_is_named(load, refusal):
    text = "BAYES 2 2 3 2  1 0  2 0 1  2 0.5 0.5  6 0.1 0.6 0.2 0.3 0.7 0.1"
    assert "pgmpy" in refusal("m.uai", text)
    assert load("m.uai", text.replace("BAYES", "MARKOV")).tables[1].values[0, 1] == 0.6
