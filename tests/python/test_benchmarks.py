"""The benchmark harness reports what it measured, and nothing that was wrong."""

import numpy as np
import pytest

from benchmarks import data
from benchmarks.chart import write_chart
from benchmarks.models import MODELS
from benchmarks.report import markdown
from benchmarks.results import Measurement, Results
from benchmarks.runner import Job, run
from benchmarks.timing import relative_error


def results_of(*measurements):
    results = Results()
    results.add(["a machine"], measurements)
    return results


def timed(case, backend, call, **others):
    return Measurement("models", case, backend, threads=1, size=10, call=call, **others)


def test_errors_are_relative_to_each_outputs_norm():
    assert relative_error([1.0, np.array([3.0, 4.5])], [1.0, np.array([3.0, 4.0])]) == 0.1
    assert relative_error([np.nan], [1.0]) == np.inf
    assert relative_error([np.ones(1)], [np.ones(2)]) == np.inf


def test_gains_are_against_the_best_peer_that_was_right(tmp_path):
    results = results_of(
        timed("a", "TENFOLD", 1.0),
        timed("a", "NUMBA", 8.0),
        timed("a", "JAX", 32.0),
        timed("b", "TENFOLD", 2.0),
        timed("b", "NUMBA", 0.1, error=1e-6),
        timed("b", "JAX", 1.0),
    )
    report = markdown(results)
    assert "| Call, against the best peer | 2 | 2.00x | 1 | 1 | 0.50x (b, 10) |" in report
    assert "- b on NUMBA: disagrees with the reference by 1.0e-06" in report

    write_chart(results, tmp_path / "chart.svg")
    assert "geometric mean 2.0x" in (tmp_path / "chart.svg").read_text()


def test_later_files_replace_earlier_figures_and_failures(tmp_path):
    def failed(case):
        return Measurement("models", case, "JAX", threads=1, failure="ended with SIGSEGV")

    earlier = [timed("a", "JAX", 1.0), timed("b", "JAX", 1.0), failed("c")]
    later = [timed("a", "JAX", 2.0), failed("b"), timed("c", "JAX", 3.0)]
    results_of(*earlier).write(tmp_path / "earlier.json")
    results_of(*later).write(tmp_path / "later.json")
    merged = Results.read([tmp_path / "earlier.json", tmp_path / "later.json"])
    assert merged.measurements == later


def test_a_worker_measures_each_case_and_outlives_a_failure(tmp_path):
    job = Job("models", "TENFOLD", ["absent", "straight_line"], [], 1, 0, 120, str(tmp_path), True)
    failed, measured = run(job)
    assert failed.failure == "KeyError: 'absent'"
    assert measured.problem is None
    assert 0 < measured.rewrite < measured.compile
    assert measured.call > 0 and measured.pointer_call > 0


@pytest.mark.parametrize("name", [name for name in MODELS if MODELS[name].rows <= 20_000])
def test_models_build_without_posteriordb(name, monkeypatch):
    monkeypatch.delenv("POSTERIORDB", raising=False)
    assert data.posteriordb_file("") is None
    assert MODELS[name].build().value_vars
