import pytest

from tests.formats.kiln import CHILD_FASTEST, CHILD_SLOWEST, CONTENTS
from tests.formats.samples import contents

KILN = f"""<?xml version="1.0" encoding="UTF-8"?>
<BIF VERSION="0.3"><NETWORK><NAME>kiln</NAME><PROPERTY/>
<DEFINITION><FOR>glaze</FOR><GIVEN>fuel</GIVEN><GIVEN>draft</GIVEN>
<TABLE>{CHILD_FASTEST}</TABLE></DEFINITION>
<VARIABLE TYPE="nature"><NAME>fuel</NAME><OUTCOME>wood</OUTCOME><OUTCOME>gas</OUTCOME></VARIABLE>
<VARIABLE><NAME> draft </NAME>
<OUTCOME>2</OUTCOME><OUTCOME>0</OUTCOME><OUTCOME>1</OUTCOME></VARIABLE>
<VARIABLE><NAME>glaze</NAME><OUTCOME>matt</OUTCOME><OUTCOME>gloss</OUTCOME></VARIABLE>
<DEFINITION><FOR>fuel</FOR><TABLE>0.25 0.75</TABLE></DEFINITION>
<DEFINITION><FOR>draft</FOR><TABLE>0.333 0.333 0.333</TABLE></DEFINITION>
</NETWORK></BIF>
"""
OLD = (
    KILN.replace('xml version="1.0" encoding="UTF-8"', 'XML VERSION="1.0"')
    .replace(' VERSION="0.3"', "")
    .replace(' TYPE="nature">', "><TYPE>discrete</TYPE>")
    .replace("OUTCOME", "VALUE")
    .replace("DEFINITION", "PROBABILITY")
    .replace(CHILD_FASTEST, CHILD_SLOWEST)
)
ENTRIES = "<DEFAULT><TABLE>0.3 0.7</TABLE></DEFAULT>" + "".join(
    f"<ENTRY><VALUE>{fuel}</VALUE><VALUE>{draft}</VALUE><TABLE>.{p} .{10 - p}</TABLE></ENTRY>"
    for fuel, draft, p in zip(["gas"] * 3 + ["wood"] * 2, "10202", [6, 5, 4, 2, 1], strict=True)
)


@pytest.mark.parametrize(
    "text",
    [
        KILN,
        OLD,
        "\n " + KILN,
        KILN.lower(),
        KILN.replace("<OUTCOME>matt", "<!- pyAgrum 2 (sic)->\n<OUTCOME>matt"),
        KILN.replace(' VERSION="0.3"', ""),
        KILN.replace("<NAME>kiln</NAME>", ""),
        KILN.replace("<BIF", '<BIF xmlns="urn:bif"'),
        KILN.replace("<BIF", '<!DOCTYPE BIF SYSTEM "absent.dtd"><BIF'),
        KILN.replace("<BIF", '<!DOCTYPE BIF [<!ATTLIST VARIABLE TYPE CDATA "nature">]><BIF'),
        KILN.replace("0.2 0.8", "0.2 <!-- 1 --> <![CDATA[8E-1]]>").replace("wood", "w&#111;od"),
        OLD.replace(f"<TABLE>{CHILD_SLOWEST}</TABLE>", ENTRIES),
    ],
    ids=range(12),
)
def test_dialects_give_the_same_network(load, text):
    assert contents(load("kiln.xml", text)) == CONTENTS


@pytest.mark.parametrize(
    ("encoding", "name"),
    [("ISO-8859-1", "chêne"), ("windows-1250", "dřevo"), ("Shift_JIS", "木"), ("UTF-16", "木")],
)
def test_the_declared_encoding_is_used(load, encoding, name):
    text = KILN.replace("UTF-8", encoding).replace("wood", name)
    assert load("kiln.xml", text.encode(encoding)).states[0][0] == name


@pytest.mark.parametrize(
    ("doctype", "use"),
    [
        ('[<!ENTITY a "wood">]', "&a;"),
        ('[<!ENTITY a SYSTEM "{}">]', "&a;"),
        ('[<!ENTITY % a SYSTEM "{}"> %a;]', "wood"),
        ('SYSTEM "{}"', "&a;"),
    ],
)
def test_entities_are_refused(refusal, tmp_path, doctype, use):
    outside = tmp_path / "outside.dtd"
    outside.write_text('<!ENTITY a "wood">')
    text = KILN.replace("<BIF", f"<!DOCTYPE BIF {doctype.format(outside)}><BIF")
    assert "entity 'a' is not expanded" in refusal("kiln.xml", text.replace("wood", use))


@pytest.mark.parametrize(
    ("old", "new", "parts"),
    [
        ("nature", "decision", ["line 5", "'fuel'", "decision"]),
        (' TYPE="nature">', "><TYPE>continuous</TYPE>", ["'fuel'", "continuous"]),
        ("<PROPERTY/>", "<LIKELIHOOD><FOR>fuel</FOR></LIKELIHOOD>", ["'fuel'", "likelihood"]),
        ("0.2 0.8", "0.2", ["line 3", "'glaze'", "11 numbers", "12"]),
        ("0.2 0.8", "1.2 -0.2", ["'glaze'", "negative"]),
        (CHILD_FASTEST, CHILD_SLOWEST, ["'glaze'", "sums to 0.3"]),
        ("<GIVEN>fuel", "<GIVEN>feul", ["'feul'", "Did you mean 'fuel'"]),
        ("<FOR>fuel</FOR>", "", ["line 9", "no <for>"]),
        ("<TABLE>0.25 0.75</TABLE>", "", ["'fuel' has no numbers"]),
        ("wood", "", ["'fuel'", "state with no name"]),
        ("wood", "<5", ["line 5", "damaged", "column"]),
        ("</NETWORK></BIF>", "", ["ends before"]),
        ("</NETWORK>", "</NETWORK><NETWORK/>", ["2 <network>"]),
    ],
)
def test_faults_are_named(refusal, old, new, parts):
    message = refusal("kiln.xml", KILN.replace(old, new))
    assert all(part in message for part in parts), message
