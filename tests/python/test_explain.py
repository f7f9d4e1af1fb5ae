"""`tenfold.explain`, as data, as text and as a picture."""

from xml.etree import ElementTree

import numpy as np
import pymc as pm
import pytensor
import pytensor.tensor as pt
import pytest
from pytensor.compile.ops import wrap_py

import tenfold


@wrap_py(itypes=[pt.dvector], otypes=[pt.dvector])
def backwards(x):
    return x[::-1]


def compiled(inputs, outputs, **keywords):
    return pytensor.function(inputs, outputs, mode="TENFOLD", **keywords)


def words_in(explanation):
    picture = ElementTree.fromstring(explanation._repr_svg_())
    return [element.text for element in picture.iter("{http://www.w3.org/2000/svg}text")]


def test_fused_work_is_one_timed_loop():
    x, index = pt.dvector("x"), pt.lvector("index")
    total = pt.exp(x[index]).sum()
    total.name = "total"
    explanation = tenfold.explain(compiled([x, index], total), [0, 1], index=np.arange(3000) % 2)
    [loop] = [stage for stage in explanation.stages if "gather" in stage.contents]
    assert (loop.title, loop.place, loop.inputs[-1]) == ("loop over 3000", "CPU", 1)
    assert loop.seconds > 0
    assert explanation.outputs == ["total"]
    assert f"workspace of {explanation.workspace_bytes:,} bytes" in str(explanation)
    assert "loop over 3000" in str(explanation)


def test_without_inputs_nothing_runs_and_the_latest_shapes_show():
    x = pt.dvector("x")
    function = compiled([x], x * 2)
    assert "loop over n" in str(tenfold.explain(function))
    function(np.ones(37))
    explanation = tenfold.explain(function)
    assert "loop over 37" in str(explanation)
    assert explanation.seconds is None


def test_a_fallback_is_named_with_its_reason_and_its_neighbours(tmp_path):
    x = pt.dvector("x")
    with pytest.warns(tenfold.FallbackWarning):
        function = compiled([x], pt.cos(backwards(pt.exp(x))))
    explanation = tenfold.explain(function, np.ones(50))
    [number] = [i for i, stage in enumerate(explanation.stages) if stage.place == "Python"]
    assert 0 in explanation.stages[explanation.stages[number].sources[0]].inputs
    assert number in explanation.stages[-1].sources
    reason = "{backwards} runs in Python: FromFunctionOp has no translation"
    assert reason in str(explanation)
    explanation.save_svg(tmp_path / "picture.svg")
    assert reason in (tmp_path / "picture.svg").read_text()


def test_timing_applies_no_update():
    count = pytensor.shared(0, "count")
    rng = pytensor.shared(np.random.default_rng(1), "rng")
    next_rng, draw = pt.random.normal(rng=rng, return_next_rng=True)
    function = compiled([], draw, updates={count: count + 1, rng: next_rng})
    explanation = tenfold.explain(function)
    assert sorted(explanation.outputs) == ["new count", "new rng", "output 0"]
    assert explanation.seconds is not None
    assert count.get_value() == 0
    assert function() == np.random.default_rng(1).normal()


def test_names_stay_text(mode):
    name = '<script>"a" & b\n\x00\ud800</script>'
    x = pt.dvector(name)
    explanation = tenfold.explain(pytensor.function([x], x + 1, mode=mode), np.ones(3))
    shown = r'<script>"a" & b\n\x00\ud800</script>'
    assert shown in words_in(explanation)
    assert shown in str(explanation)


def test_a_model_and_its_functions():
    with tenfold.use(), pm.Model() as model:
        pm.Normal("y", pm.Normal("mean"), pm.HalfNormal("scale"), observed=np.arange(123.0))
        words = words_in(tenfold.explain(model))
        assert {"position", "log density", "gradient"} <= set(words)
        assert "loop over 123" in str(
            tenfold.explain(model.compile_logp(), **model.initial_point())
        )


def test_bad_arguments_are_named():
    x, y = pt.dvector("x"), pt.dvector("y")
    function = compiled([x, y], x + y)
    with pytest.raises(TypeError, match="input y is missing"):
        tenfold.explain(function, [1.0])
    with pytest.raises(TypeError, match="no input named 'z'"):
        tenfold.explain(function, z=1)
    with pytest.raises(ValueError):
        tenfold.explain(function, [1.0, 2.0], [1.0, 2.0, 3.0])
    with pytest.raises(TypeError, match="compiled in a Tenfold mode"):
        tenfold.explain(pytensor.function([x], x + 1, mode="FAST_COMPILE"))
