import pytest

NODES = """network kiln { }
variable fuel { type discrete [ 2 ] { wood, gas }; }
variable draft { type discrete [ 3 ] { 2, 0, 1 }; }
variable glaze { type discrete [ 2 ] { matt, gloss }; }
probability ( fuel ) { table 0.25, 0.75; }
probability ( draft ) { table 0.333, 0.333, 0.333; }
"""
GLAZE = """probability ( glaze | fuel, draft ) {
  (gas, 1) 0.6, 0.4;
  (wood, 2) 0.1, 0.9;
  (gas, 2) 0.4, 0.6;
  (wood, 0) 0.2, 0.8;
  (wood, 1) 0.4, 0.6;
  (gas, 0) 0.5, 0.5;
}
"""
KILN = NODES + GLAZE
TABLE = [[[0.1, 0.9], [0.2, 0.8], [0.4, 0.6]], [[0.4, 0.6], [0.5, 0.5], [0.6, 0.4]]]


@pytest.mark.parametrize(
    "text",
    [
        KILN,
        GLAZE + NODES,
        KILN.replace(",", ""),
        KILN.replace("\n", " "),
        KILN.replace("0.1,", "1.0E-1,"),
        KILN.replace("0.5, 0.5;", "0.5, 0.5"),
        KILN.replace("(gas, 2) 0.4, 0.6;", "").replace("(wood, 1)", "default"),
        KILN.replace("table 0.25,", "default 0.25"),
        KILN.replace("( fuel )", "( fuel | )"),
        KILN.replace("gas };", 'gas }; property "a; // }" ; property see http://kiln/a ;'),
        KILN.replace("(gas, 1)", "property function max; (gas, 1)"),
        NODES
        + """/* probability ( ghost ) { */ probability ( "glaze" "fuel" "draft" ) { table
        0.1 0.2 0.4 0.4 0.5 0.6 // it's "matt
        0.9 0.8 0.6 /* ; */ 0.6 0.5 0.4; }""",
    ],
)
def test_dialects_give_the_same_network(load, text):
    network = load("kiln.bif", text)
    assert network.names == ("fuel", "draft", "glaze")
    assert network.states == (("wood", "gas"), ("2", "0", "1"), ("matt", "gloss"))
    assert [table.scope for table in network.tables] == [(0,), (1,), (0, 1, 2)]
    assert [table.values.tolist() for table in network.tables] == [[0.25, 0.75], [0.333] * 3, TABLE]


@pytest.mark.parametrize(
    "written",
    ["<5", "[0_1]", "a/b", "dry oak", "table", "property", "nan", "f(x)", "a;b", '"(0, 9] //{é}"'],
)
def test_state_names(load, written):
    network = load("kiln.bif", KILN.replace("wood", written))
    assert network.states[0] == (written.strip('"'), "gas")
    assert network.tables[2].values.tolist() == TABLE


@pytest.mark.parametrize("states", [('6"', '12"'), ("http://a", "b"), ("*/*", "c/d"), ("//", "é")])
def test_bnlearn_leaves_quotes_and_slashes_in_its_states(load, states):
    listed = f"{{\n  type discrete [ 2 ] {{ {', '.join(states)} }};\n}}\n"
    network = load(
        "pipes.bif",
        f"network unknown {{\n}}\nvariable a/b {listed}variable c {listed}"
        "probability ( a/b ) {\n  table 0.5, 0.5;\n}\nprobability ( c | a/b ) {\n"
        f"  ({states[1]}) 0.3, 0.7;\n  ({states[0]}) 0.1, 0.9;\n}}\n",
    )
    assert (network.names, network.states) == (("a/b", "c"), (states, states))
    assert network.tables[1].values.tolist() == [[0.1, 0.9], [0.3, 0.7]]


@pytest.mark.parametrize("listed", ['"wood", gas', "wood/* dry */, gas"])
def test_quotes_and_comments_still_work_in_bnlearns_layout(load, listed):
    old, new = " type discrete [ 2 ] { wood, gas }; ", f"\n  type discrete [ 2 ] {{ {listed} }};\n"
    assert load("kiln.bif", KILN.replace(old, new)).states[0] == ("wood", "gas")


@pytest.mark.parametrize("written", ["table_set", "fuel.kg-1", "fuel kind", '"a | b, c"'])
def test_node_names(load, written):
    network = load("kiln.bif", KILN.replace("fuel", written))
    assert network.names[0] == written.strip('"')
    assert network.tables[2].scope == (0, 1, 2)


def test_a_lone_state_or_parent_may_hold_spaces(load):
    network = load(
        "one.bif",
        """variable the site { type discrete [1] { only one }; }
        variable b { type discrete [2] { x y }; }
        probability ( the site ) { table 1; }
        probability ( b | the site ) { (only one) 0.3 0.7; }""",
    )
    assert network.states == (("only one",), ("x", "y"))
    assert network.tables[1].values.tolist() == [[0.3, 0.7]]


def test_a_row_off_by_the_tolerance_is_used_as_written(load):
    assert load("k.bif", KILN.replace("0.333", "0.33")).tables[1].values.tolist() == [0.33] * 3


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("0.2, 0.8", "0.2, 0.789", ["row (wood, 0)", "'glaze'", "sums to 0.989"]),
        ("0.2, 0.8", "-0.2, 1.2", ["'glaze'", "negative", "(wood, 0, matt)"]),
        ("0.2, 0.8", "nan, 0.8", ["'glaze'", "nan"]),
        ("0.2, 0.8", "0.2, 1e999", ["'glaze'", "inf"]),
        ("0.2, 0.8", "0.2,\n0.8x", ["line 12", "'0.8x' is not a number"]),
        ("0.2, 0.8", "0.2, 0.8_0", ["line 11", "'0.8_0' is not a number"]),
        ("0.2, 0.8", "0,2 0,8", ["line 11", "4 numbers", "point"]),
        ("0.2, 0.8;", "0.2, 0.8", ["line 12", "missing ';'"]),
        ("(wood, 0) 0.2, 0.8;", "", ["'glaze'", "no row for (wood, 0)"]),
        ("(wood, 0) 0.2, 0.8;", "property function max;", ["'glaze'", "noisy-MAX"]),
        ("(wood, 0)", "(gas, 1)", ["line 11", "two rows for (gas, 1)"]),
        ("(wood, 0)", "(woood, 0)", ["line 11", "Did you mean 'wood'"]),
        ("(wood, 0)", "(wood)", ["line 11", "each parent (fuel, draft)"]),
        ("(wood, 0)", "table", ["line 11", "beside 'table'"]),
        ("(wood, 0)", "default 0.5 0.5; default", ["two defaults"]),
        ("(wood, 0)", "row", ["line 11", "found 'row"]),
        ("| fuel,", "| feul,", ["line 7", "parent 'feul' of 'glaze'", "Did you mean 'fuel'"]),
        ("| fuel,", "| draft,", ["'glaze'", "lists node 'draft' twice"]),
        ("( fuel )", "( fuel | glaze )", ["cycle", "fuel -> glaze -> fuel"]),
        ("( fuel )", "( draft )", ["'draft' has two tables"]),
        ("( fuel )", "fuel", ["line 5", "probability ( NODE"]),
        (GLAZE, "", ["no table for node 'glaze'"]),
        ("table 0.25, 0.75;", "", ["'fuel' has no numbers"]),
        ("variable draft", "variable fuel", ["'fuel' is declared twice"]),
        ("2, 0, 1", "2, 0, 2", ["'draft'", "state '2' twice"]),
        ("2, 0, 1", "2, 0", ["line 3", "declares 3 states and lists 2"]),
        ("2, 0, 1", "2, , 1", ["line 3", "no name"]),
        ("[ 3 ] { 2, 0, 1 }", "[ 0 ] { }", ["'draft' has no states"]),
        ("discrete [ 3 ] { 2, 0, 1 }", "continuous", ["line 3", "'draft'", "continuous"]),
        ("0.5;\n}\n", "0.", ["line 13", "ends inside the table of 'glaze'"]),
        ("0.5;\n}\n", "0.5;\n}\nthe end", ["line 15", "'the end'"]),
        ("(wood, 0)", "/* (wood, 0)", ["line 11", "comment"]),
        (KILN, "network n { }", ["no nodes"]),
    ],
)
def test_faults_are_named(refusal, old, new, parts):
    message = refusal("kiln.bif", KILN.replace(old, new))
    assert all(part in message for part in parts), message


def test_a_noisy_max_keeps_its_rows_and_counts_the_leak_once(load):
    text = (
        NODES
        + """probability ( glaze | fuel, draft ) { property function max;
        (wood, 2) 0.8, 0.2; (gas, 2) 0.4, 0.6; (wood, 0) 0.2, 0.8; (wood, 1) 0.9, 0.1; }"""
    )
    matt = load("kiln.bif", text).tables[2].values[..., 0]
    # The last cause is weaker than the leak alone, so beside gas it adds nothing.
    assert matt.ravel() == pytest.approx([0.8, 0.2, 0.9, 0.4, 0.4 * 0.2 / 0.8, 0.4])
