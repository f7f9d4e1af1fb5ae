"""Times Tenfold beside PyTensor's other back ends. docs/benchmarks.md gives the method."""

import argparse
import sys
import tempfile
from fnmatch import fnmatchcase
from pathlib import Path

from benchmarks.backends import BACKENDS
from benchmarks.chart import write_chart
from benchmarks.comparison import is_ours
from benchmarks.report import duration, markdown
from benchmarks.results import Results, describe_machine
from benchmarks.runner import Job, run


def positive(text: str) -> int:
    if (number := int(float(text))) < 1:
        raise ValueError(text)
    return number


def make_parser() -> argparse.ArgumentParser:
    parser = argparse.ArgumentParser(prog="python -m benchmarks", description=__doc__)
    commands = parser.add_subparsers(dest="command", required=True)
    models = commands.add_parser("models", help="time the PyMC models' density and gradient")
    operations = commands.add_parser("operations", help="time single operations")
    sampling = commands.add_parser("sampling", help="time nutpie, from model to posterior")
    workflows = commands.add_parser("workflows", help="time PyMC's other workflows")
    report = commands.add_parser("report", help="merge JSON files, and report on them")

    modes = [name for name, backend in BACKENDS.items() if backend.mode]
    for suite, choices, backends, seconds in [
        (models, modes, ["TENFOLD", "NUMBA", "JAX", "C"], 1.0),
        (operations, list(BACKENDS), ["TENFOLD", "NUMBA", "NUMPY"], 0.2),
        (sampling, [mode for mode in modes if mode != "C"], ["TENFOLD", "NUMBA"], 0.0),
        (workflows, modes, ["TENFOLD", "NUMBA"], 0.0),
    ]:
        add = suite.add_argument
        add("cases", nargs="*", help="names, families, 'core' or globs (default: all)")
        add("--list", action="store_true", help="only name the cases")
        add("--backends", nargs="+", type=str.upper, choices=choices, default=backends)
        add("--threads", type=positive, default=1, help="for every back end (default: 1)")
        suite.set_defaults(seconds=seconds)
        if seconds:
            add("--seconds", type=float, default=seconds, help=f"of timing each ({seconds})")
        add("--timeout", type=positive, default=600, help="seconds for a case (default: 600)")
        add(
            "--cache",
            type=Path,
            help="keep compiled code here, and so skip compile time and memory",
        )
        add("--cached", nargs="+", type=str.upper, choices=choices, help="only for these back ends")
        add("--json", type=Path, help="add the measurements to this file, as they arrive")
    operations.add_argument("--sizes", nargs="+", type=positive, help="elements, from 10 upwards")

    report.add_argument("files", nargs="+", type=Path, help="later ones take precedence")
    report.add_argument("--json", type=Path, help="write the merged measurements here")
    report.add_argument("--chart", type=Path, help="write the models' SVG chart here")
    return parser


def choose(groups: dict[str, str], patterns: list[str]) -> list[str]:
    """The cases that any pattern matches, by name or by group."""
    chosen = []
    for pattern in patterns or ["*"]:
        matches = [name for name in groups if pattern == groups[name] or fnmatchcase(name, pattern)]
        if not matches:
            raise ValueError(f"no case matches {pattern!r}; --list names them")
        chosen += matches
    return list(dict.fromkeys(chosen))


def run_suite(options: argparse.Namespace) -> int:
    # Imported here, since a report needs no PyMC.
    from benchmarks.end_to_end import LARGEST_SAMPLED_ROWS
    from benchmarks.models import MODELS
    from benchmarks.operations import CASES, SIZES
    from benchmarks.workflows import WORKFLOWS

    if options.command == "models":
        groups, sizes = {name: entry.group for name, entry in MODELS.items()}, []
    elif options.command == "sampling":
        small = {name: e for name, e in MODELS.items() if e.rows <= LARGEST_SAMPLED_ROWS}
        groups, sizes = {name: entry.group for name, entry in small.items()}, []
    elif options.command == "workflows":
        groups, sizes = dict.fromkeys(WORKFLOWS, ""), []
    else:
        groups, sizes = {case.name: case.family for case in CASES}, options.sizes or SIZES
        if min(sizes) < SIZES[0]:
            raise ValueError(f"the least size is {SIZES[0]}")
    cases = choose(groups, options.cases)
    if options.list:
        print("\n".join(f"{name:32}{groups[name]}".rstrip() for name in cases))
        return 0

    machines = [describe_machine()]
    stored = Results.read([options.json] if options.json and options.json.exists() else [])
    fresh = Results()
    for backend in options.backends:
        cache = options.cache if backend in (options.cached or options.backends) else None
        with tempfile.TemporaryDirectory(prefix="tenfold-bench-") as scratch:
            job = Job(
                suite=options.command,
                backend=backend,
                cases=cases,
                sizes=sizes,
                threads=options.threads,
                seconds=options.seconds,
                timeout=options.timeout,
                cache=str(cache.resolve()) if cache else scratch,
                cold=cache is None,
            )
            for m in run(job):
                outcome = m.problem or duration(m.call)
                print(f"{backend:8} {m.case:32} {m.size:>10,}  {outcome}", file=sys.stderr)
                fresh.add(machines, [m])
                if options.json:
                    stored.add(machines, [m])
                    stored.write(options.json)
    print(markdown(fresh))
    return int(any(m.problem and is_ours(m.backend) for m in fresh.measurements))


def report(options: argparse.Namespace) -> int:
    results = Results.read(options.files)
    print(markdown(results))
    if options.json:
        results.write(options.json)
    if options.chart:
        write_chart(results, options.chart)
    return 0


def main() -> int:
    parser = make_parser()
    options = parser.parse_args()
    try:
        return report(options) if options.command == "report" else run_suite(options)
    except (OSError, RuntimeError, ValueError) as error:
        parser.exit(2, f"error: {error}\n")


if __name__ == "__main__":
    sys.exit(main())
