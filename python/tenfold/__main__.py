"""`python -m tenfold info` and `python -m tenfold cache clear`."""

import argparse
import os
import platform
import textwrap
from importlib import metadata

import numpy as np
import pytensor
import pytensor.tensor as pt

import tenfold
from tenfold import _core

_PACKAGES = ("tenfold", "pytensor", "pymc", "nutpie", "numpy", "scipy", "mlx")


def _version(package: str) -> str:
    try:
        return metadata.version(package)
    except metadata.PackageNotFoundError:
        return "not installed"


def _availability(backend: str) -> str:
    x = pt.vector("x", dtype="float32")
    try:
        pytensor.function([x], x + x, mode=tenfold.mode(backend))(np.ones(2, "float32"))
    except Exception as error:
        return f"not available: {error}"
    return "available"


def _cache_rows() -> dict[str, str]:
    cache = _core.cache_status()
    megabytes = f"{cache.used_bytes / 2**20:.1f} MB of {cache.largest_bytes / 2**20:.0f} MB"
    return {
        "folder": os.fsdecode(cache.folder) or "none; set TENFOLD_CACHE_DIR",
        "holds": f"{cache.entries} entries, {megabytes}",
    }


def info() -> None:
    host = _core.describe_host()
    features = [name[1:] for name in host["features"].split(",") if name.startswith("+")]
    # Trying the back ends adds to the cache.
    cache = _cache_rows()
    sections = {
        "Versions": {"python": platform.python_version()} | {p: _version(p) for p in _PACKAGES},
        "CPU": {
            "processor": f"{host['processor']} ({host['triple']})",
            "vectors": f"{host['vector_bits']} bits",
            "threads": str(_core.default_thread_count()),
            "features": " ".join(features),
        },
        "Back ends": {name: _availability(name) for name in ("cpu", "mlx", "cuda")},
        "Code cache": cache,
    }
    for title, rows in sections.items():
        print(title)
        for name, value in rows.items():
            lines = textwrap.wrap(value, 87, break_long_words=False, break_on_hyphens=False)
            print(f"  {name:11}" + f"\n{'':13}".join(lines))


def clear_cache() -> None:
    before = _cache_rows()
    _core.clear_cache()
    print(f"Emptied {before['folder']}, which held {before['holds']}.")


def main() -> None:
    parser = argparse.ArgumentParser(prog="python -m tenfold")
    commands = parser.add_subparsers(required=True)
    about = "show versions, CPU features, back ends and the code cache"
    commands.add_parser("info", help=about).set_defaults(run=info)
    cache = commands.add_parser("cache", help="manage the code cache").add_subparsers(required=True)
    cache.add_parser("clear", help="remove all cached code").set_defaults(run=clear_cache)
    try:
        parser.parse_args().run()
    except ValueError as error:
        parser.exit(1, f"error: {error}\n")


if __name__ == "__main__":
    main()
