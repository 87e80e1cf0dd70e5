import pandas as pd
import pytest

from sgs_jit import InputError
from sgs_jit.formats.run_lengths import read_run_lengths

UBCSAT = """# UBCSAT version 1.2
#  -alg gsat
#  -cutoff 3000
#  -srestart 0
#
# Output Columns: |run|found|best|beststep|steps|
#
      1 1     0                 1925                 1925
      2 0     2                 1858                 3000
      3 1     0                   12                   12

Variables = 250
Steps_Mean = 1645.67
# Output Columns: |prob|steps|timesteps|
  0.33333                   12   0.002714
"""


@pytest.fixture
def read(tmp_path):
    def read(text, **options):
        (tmp_path / "runs.csv").write_text(text)
        return read_run_lengths(tmp_path / "runs.csv", **options)

    return read


@pytest.mark.parametrize(
    ("text", "options"),
    [
        ("run,flips,succeeded\n0,1925,true\n1,3000,false\n2,12,TRUE\n", {}),
        ("My runs\n\nRun_Length;Timed out\n1.925;no\n3.000;yes\n12;no\nTotal;\n", {}),
        ('steps,status\n"1,925",SAT\n3e3,timeout\n12.0,solved\n', {}),
        ("1925\n3000+\n12\n", {}),
        ("flips\n1925\n>3000\n12\n", {}),
        ("flips\n1925\n3000\n12\n", {"cutoff": 3000}),
        ("id,flips\na,1925\nb,NA\nc,12\n", {"cutoff": 3000}),
        ("n,flips,found\n1925,1,1\n7000,1,1\n12,1,1\n", {"column": "n", "cutoff": 3000}),
        ("solver,flips\na,1925\nb,5\na,3000+\na,12\n", {"where": {"solver": "a"}}),
        ("flips,result,solved\n1925,0,1\n3000,1,0\n12,0,1\n", {}),
        ("flips,status,is_censored\n1925,10,no\n3000,0,yes\n12,10,no\n", {}),
        ("flips,Is solved?\n1925,1\n3000,0\n12,1\n", {}),
        (UBCSAT, {}),
        ("".join(UBCSAT.splitlines(True)[7:10]), {}),
    ],
)
def test_the_same_runs_in_many_forms(read, text, options):
    assert read(text, **options).lengths == ([1925, 12], [3000], [])


def test_a_data_frame_with_runs_that_gave_up():
    frame = pd.DataFrame({"evaluations": [5.0, 6, 7], "outcome": ["gave_up", "success", "cut off"]})
    runs = read_run_lengths(frame)
    assert (runs.lengths, runs.unit, runs.start) == (([6], [7], [5]), "evaluations", 0)


def test_a_column_of_runs_that_gave_up(read):
    assert read("flips,gave_up\n5,1\n6,0\n").lengths == ([6], [], [5])
    assert read("flips,solved,gave_up\n5,0,1\n6,1,0\n7,0,0\n").lengths == ([6], [7], [5])


def test_ubcsat_steps_already_count_the_initialization(read):
    runs = read(UBCSAT)
    assert (runs.start, runs.settings) == (0, {"-alg": "gsat", "-cutoff": "3000"})
    assert "by themselves" in read(UBCSAT.replace("-srestart 0", "-srestart 9")).notes[-1]


def test_doubtful_readings_are_said(read):
    assert "--cutoff 90" in read("flips\n90\n3\n90\n").notes[-1]
    assert "pooled" in read("solver,flips\na,1\nb,2\n").notes[-1]
    assert "'count' is not read" in read("flips,count\n1,300\n2,200\n").notes[-1]
    assert "'cutoff' is not read" in read("flips,cutoff\n1,300\n300,300\n").notes[-1]
    assert "'done' holds outcomes" in read("flips,done\n4,1\n5,0\n6,1\n").notes[-1]
    assert "read as a success" in read("flips,status\n4,0\n5,1\n").notes[-1]


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("a,b\n1,2\n", "--column"),
        ("flips,solved\n", "no runs"),
        ("flips\n3\n-1\n", "line 3: '-1'"),
        ("flips\n3\n0.25\n", "line 3: '0.25'"),
        ("flips\n3\n1e999999999\n", "line 3"),
        ("flips\n1.250\n3.500\n", "decimals or grouped"),
        ("run,flips\n1,3\n2,\n", "line 3.*--cutoff"),
        ("flips,solved\n3,1\n4,maybe\n", "line 3: 'maybe'"),
        ("flips,solved\n3,1\n4\n", "line 3"),
        ("flips,solved\n3,1\n1,234,1\n", "line 3.*3 cells"),
        ("flips,Flips\n3,1\n", "two columns"),
        (UBCSAT[: UBCSAT.index("3000\n      3") + 2], "ends inside a run"),
        (UBCSAT[: UBCSAT.index("1858") + 4], "5 columns"),
        (UBCSAT.replace("|found|", "|worst|"), "found and steps"),
        (UBCSAT + UBCSAT.replace("gsat", "saps"), "different experiments"),
    ],
)
def test_a_bad_table_is_refused_by_line(read, text, message):
    with pytest.raises(InputError, match=f"runs.csv: .*{message}"):
        read(text)
