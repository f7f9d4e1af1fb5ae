import signal

import pytest

pytest.register_assert_rewrite("harness")

import harness  # noqa: E402


@pytest.fixture(params=list(harness.TARGETS))
def mode(request):
    """The mode of each back end in turn, for tests that `harness.agree` cannot express."""
    backend, _ = harness.TARGETS[request.param]
    if not harness.is_present(backend):
        pytest.skip(f"the {backend} back end is not available here")
    return harness.mode_of(request.param)


@pytest.fixture(scope="session", autouse=True)
def ctrl_c_raises():
    """A shell starts a background job with SIGINT ignored, and Python then leaves it so."""
    signal.signal(signal.SIGINT, signal.default_int_handler)


@pytest.fixture(scope="session", autouse=True)
def fresh_code_cache(tmp_path_factory):
    with pytest.MonkeyPatch.context() as patch:
        patch.setenv("TENFOLD_CACHE_DIR", str(tmp_path_factory.mktemp("code_cache")))
        yield
