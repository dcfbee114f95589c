import json

import edgewise
import numpy as np
import pytest
from edgewise.bench import run
from edgewise.bench.case import Arrays, Case
from edgewise.bench.timing import MismatchError, measure
from edgewise.cli import main


@pytest.fixture
def triples(tmp_path):
    path = tmp_path / "[bold]kg.tsv"
    rows = np.random.default_rng(0).integers(20, size=(200, 3))
    path.write_text("".join(f"e{h}\tr{r % 3}\te{t}\n" for h, r, t in rows))
    return str(path)


@pytest.mark.parametrize("options", [[], ["--numpy"]])
def test_bench_reports_every_family_as_json(triples, capsys, options):
    main(["bench", triples, "--json", "--seconds", "0", "--widths", "8", *options])

    report = json.loads(capsys.readouterr().out)
    assert report["graph"]["edges"] == 400
    assert {result["family"] for result in report["results"]} == set(run.FAMILIES)
    for result in report["results"]:
        assert result["speedup"] == min(result["peers_ms"].values()) / result["ms"]


def test_bench_prints_a_table_with_the_name_as_text(triples, capsys):
    main(["bench", triples, "--seconds", "0", "--only", "rspmm", "--numpy"])

    out = capsys.readouterr().out
    assert "[bold]kg.tsv" in out
    assert "rspmm mul sum" in out


def test_bench_names_a_missing_file():
    with pytest.raises(SystemExit, match=r"no-such\.txt: .*No such file"):
        main(["bench", "no-such.txt"])


@pytest.mark.parametrize("wrong", [1.1, np.nan])
def test_a_wrong_result_is_not_timed(wrong):
    case = Case("scale", [np.ones(3)], lambda x: x * wrong, {"peer": lambda x: x}, 0, 0)
    with pytest.raises(MismatchError, match="scale against peer"):
        measure(case, Arrays(None), 0)


@pytest.mark.parametrize("options", [[], ["--numpy"]])
def test_check_agrees(capsys, options):
    main(["check", *options])
    assert capsys.readouterr().out.endswith("All agreed.\n")


def test_check_fails_on_a_wrong_kernel(capsys, monkeypatch):
    monkeypatch.setattr(edgewise, "gather", lambda x, index: x[index] * 2)
    with pytest.raises(SystemExit):
        main(["check", "--numpy"])
    assert "gather by index in float32: the results differ" in capsys.readouterr().out


def test_info_names_the_simd_target(capsys):
    main(["info"])
    assert f"SIMD target: {edgewise._core.simd_target()}" in capsys.readouterr().out
