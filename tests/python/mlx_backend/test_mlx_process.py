"""Threads, forks, and machines that lack something."""

import os
import shutil
from concurrent.futures import ThreadPoolExecutor

import numpy as np
import pytensor
import pytensor.tensor as pt
import pytest
from mlx_checks import eager, run_script

SQUARES = """
    x = pt.fvector("x")
    f = pytensor.function([x], x * x + 1, mode="TENFOLD_MLX")
    print(f(np.float32([2, 3])))
"""


def test_threads_share_a_function():
    x = pt.fvector("x")
    function = pytensor.function([x], (x * x + 1).sum(), mode="TENFOLD_MLX").vm.function

    def totals(n):
        return {float(function(np.full(50, n, "float32"))[0]) for _ in range(200)}

    with ThreadPoolExecutor(4) as pool:
        assert list(pool.map(totals, range(4))) == [{50.0 * (n * n + 1)} for n in range(4)]


def test_use_after_fork_names_spawn():
    output = run_script(
        SQUARES
        + """
    import os
    if os.fork() == 0:
        for use in (lambda: f(np.float32([2, 3])), lambda: f(np.float32([2]))):
            try:
                use()
            except NotImplementedError as error:
                print(error, flush=True)
        del f
        os._exit(0)
    assert os.wait()[1] == 0
    print(f(np.float32([2, 3])))
    """
    )
    assert output.count("[ 5. 10.]") == 2
    assert output.count('"spawn" method') == 2


def test_processes_take_turns_to_compile(tmp_path):
    # This compiler fails if another copy of itself is running, and is slow enough to meet one.
    # MLX and PyTensor also ask for its version, which needs no turn.
    compiler = tmp_path / "g++"
    compiler.write_text(
        f'''#!/bin/sh
        case "$1" in --version | -v) exit 0 ;; esac
        mkdir "$TMPDIR/busy" && sleep 1 && "{shutil.which("g++")}" "$@" && rmdir "$TMPDIR/busy"
        '''
    )
    compiler.chmod(0o755)
    path = f"{tmp_path}{os.pathsep}{os.environ['PATH']}"
    with ThreadPoolExecutor(2) as pool:
        runs = [pool.submit(run_script, SQUARES, PATH=path, TMPDIR=str(tmp_path)) for _ in range(2)]
    assert [run.result().strip() for run in runs] == ["[ 5. 10.]"] * 2


@pytest.mark.parametrize("compiler", [None, "echo 'wrong standard library' >&2; exit 1"])
def test_runs_eagerly_without_a_working_compiler(compiler, tmp_path):
    if compiler:
        (tmp_path / "g++").write_text(f'#!/bin/sh\n[ "$1" = --version ] && exit 0\n{compiler}\n')
        (tmp_path / "g++").chmod(0o755)
    output = run_script(SQUARES, PATH=str(tmp_path))
    assert "[ 5. 10.]" in output
    assert output.count("so this function runs eagerly") == 1
    assert ("wrong standard library" if compiler else "no g++") in output


def test_without_mlx_the_mode_says_what_to_install(tmp_path):
    (tmp_path / "mlx").mkdir()
    (tmp_path / "mlx" / "__init__.py").touch()
    output = run_script(
        """
        x = pt.fvector("x")
        for mode in ("TENFOLD_MLX", tenfold.mode("mlx", installation="nowhere"), "TENFOLD"):
            try:
                print(pytensor.function([x], x + 1, mode=mode)(np.float32([1])))
            except NotImplementedError as error:
                print(error)
        """,
        PYTHONPATH=os.pathsep.join([str(tmp_path), os.environ.get("PYTHONPATH", "")]),
    )
    assert (
        output.count('needs MLX 0.31.2 or 0.32.5: install it with `pip install "tenfold[mlx]"`')
        == 2
    )
    assert "[2.]" in output


def test_absent_gpu_is_refused():
    mx = pytest.importorskip("mlx.core")
    if mx.is_available(mx.gpu):
        pytest.skip("this machine has a GPU")
    x = pt.fvector("x")
    with pytest.raises(NotImplementedError, match="finds no GPU"):
        pytensor.function([x], x + 1, mode=eager(device="gpu"))(np.float32([1]))
