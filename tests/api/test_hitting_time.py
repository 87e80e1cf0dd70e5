import json

import pytest
from typer.testing import CliRunner

import sgs_jit
from sgs_jit.cli.main import app
from tests.reference.networks import make_network


def run(options, network="example:asia"):
    return CliRunner().invoke(app, ["hitting-time", network, "--quiet", *options.split()])


def words(text):
    return " ".join(text.split())


def test_the_command_and_the_function_agree():
    report = json.loads(run("--evidence xray=yes --max-flips 5 --max-tries 3 --json").stdout)
    result = sgs_jit.hitting_time("example:asia", evidence="xray=yes", max_flips=5, max_tries=3)
    assert report == result.to_dict()
    assert report["run_success"] == pytest.approx(1 - (1 - report["try_success"]) ** 3)


def test_a_settings_file_gives_what_the_options_leave_open(tmp_path):
    file = tmp_path / "tuned.toml"
    file.write_text('[settings]\ninit = "UN"\nsearch = "AG"\nmax_flips = 7\nmax_run_flips = 50')
    filed = sgs_jit.hitting_time("example:asia", settings=file, search="NU")
    typed = sgs_jit.hitting_time("example:asia", init="UN", search="NU", max_flips=7)
    assert filed.to_dict() == typed.to_dict()


def test_a_walk_reads_portfolios_as_the_options_do():
    walk = sgs_jit.hitting_time("example:asia", walk="visits").walk
    assert walk.predict(search="ag=0.7, NU=0.3") == walk.predict(search={"AG": 0.7, "NU": 0.3})
    with pytest.raises(sgs_jit.InputError, match="AG=most"):
        walk.predict(search="AG=most")


def test_the_defaults_are_those_of_sample():
    model = sgs_jit.hitting_time("example:asia").settings
    sampled = sgs_jit.sample("example:asia", runs=1, backend="cpu", progress=False).settings
    for name in "init", "search", "max_flips", "utility", "target":
        assert getattr(model, name) == getattr(sampled, name)
    assert "--max-flips inf" in run("").stdout


@pytest.mark.parametrize("walk", ["", "--walk visits"])
@pytest.mark.parametrize(
    ("options", "reason"),
    [
        ("--search AG --max-flips inf", "explanations from which it never meets the target"),
        ("--target 0", "No explanation meets the target"),
        ("--target 0 --max-flips inf", "No explanation meets the target"),
        ("--utility additive --target 99 --max-flips 0", "No explanation meets the target"),
    ],
)
def test_infinite_comes_with_its_reason(options, reason, walk):
    shown, report = run(f"{options} {walk}"), json.loads(run(f"{options} {walk} --json").stdout)
    assert shown.exit_code == 0
    assert "Expected flips infinite" in words(shown.stdout)
    assert reason in words(shown.stdout)
    assert report["expected_flips"] is report["expected_operations"] is None


def test_an_optimum_beyond_the_cutoff():
    network = make_network(
        [((u,), [1, 0]) for u in range(3)] + [((0, 1, 2, 3), ALL_ONES)], directed=True
    )
    options = {"utility": "additive", "search": "NU", "init": "FS"}
    assert "within 2 flips" in sgs_jit.hitting_time(network, **options, max_flips=2).reason
    assert sgs_jit.hitting_time(network, **options, max_flips=3).reason is None


ALL_ONES = [[[[1, 1], [1, 1]], [[1, 1], [1, 1]]], [[[1, 1], [1, 1]], [[1, 1], [9, 9]]]]


@pytest.mark.parametrize("walk", [None, "uniform", "visits", "counted"])
@pytest.mark.parametrize(
    "options", [{"search": "SS", "init": "FDP"}, {"noise": 0, "simple": "greedy"}]
)
def test_nothing_is_free(walk, options):
    network = make_network([((0,), [0.4, 0.6])], directed=True)
    options = {"evidence": "n0=s0", "walk": walk, "max_flips": "inf", **options}
    result = sgs_jit.hitting_time(network, **options)
    assert (result.expected_flips, result.expected_operations) == (0, 1)
    assert result.flip_distribution(1).tolist() == [1, 0]
    assert result.first_passage_times() == 0
    assert "No explanation" in sgs_jit.hitting_time(network, **options, target=0).reason


def test_sampled_starts_and_walks_say_what_they_are():
    assert "FDP are estimated by sampling (50 draws" in words(run("--init FDP --runs 50").stdout)
    assert "9 levels, counted from 50 runs" in run("--walk counted --runs 50").stdout


@pytest.mark.parametrize(
    ("network", "options", "code", "message"),
    [
        ("random:n=21,states=2", "", 2, "--walk counted"),
        ("random:n=17,states=2", "--search SS", 2, "SS's turn"),
        ("random:n=2,states=500", "", 2, "transitions"),
        ("example:asia", "--walk visit", 2, "Did you mean 'visits'"),
        ("example:asia", "--threads 0", 2, "--threads must be"),
        ("example:asia", "--time-limit 3", 2, "needs --walk counted"),
        ("example:asia", "--evidence either=no --evidence lung=yes", 1, "probability"),
    ],
)
def test_refusals(network, options, code, message):
    result = run(options, network)
    assert (result.exit_code, result.stdout) == (code, "")
    assert message in result.stderr
