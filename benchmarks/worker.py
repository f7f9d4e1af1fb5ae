"""One back end's process: imports it once, then forks a child for each case.

Reads a `Job` as JSON from its argument, and writes a line of JSON for each measurement.
"""

import gc
import json
import os
import shutil
import signal
import sys
import traceback
from dataclasses import asdict, replace
from pathlib import Path
from typing import TextIO

import pytensor

from benchmarks import end_to_end, measure
from benchmarks.backends import BACKENDS
from benchmarks.results import Measurement
from benchmarks.runner import Job

SUITES = measure.SUITES | end_to_end.SUITES


def empty_caches(root: Path) -> None:
    """Drops compiled graphs and operations, and keeps the C back end's own run-time modules."""
    compiled = [
        *root.glob("numba/*"),
        *root.glob("xdg/*"),
        *pytensor.config.compiledir.glob("tmp*"),
    ]
    for path in compiled:
        if path.is_dir():
            shutil.rmtree(path)
        else:
            path.unlink()


def send(measurement: Measurement, channel: TextIO) -> None:
    print(json.dumps(asdict(measurement)), file=channel, flush=True)


def run_child(job: Job, blank: Measurement, channel: TextIO) -> None:
    signal.alarm(job.timeout)
    try:
        if start := BACKENDS[job.backend].start:
            start()
        for measurement in SUITES[job.suite](blank, job):
            if not job.cold:
                measurement.compile = measurement.rewrite = measurement.memory = None
            send(measurement, channel)
    except Exception as error:
        traceback.print_exc()
        cause = str(error).strip().partition("\n")[0]
        send(replace(blank, failure=f"{type(error).__name__}: {cause}"), channel)


def main() -> None:
    job = Job(**json.loads(sys.argv[1]))
    # Whatever a back end prints must not mix with the measurements.
    channel = os.fdopen(os.dup(sys.stdout.fileno()), "w")
    os.dup2(sys.stderr.fileno(), sys.stdout.fileno())

    BACKENDS[job.backend].load()
    if job.suite in end_to_end.SUITES:
        end_to_end.load_late_imports()
    # A child's collector would otherwise copy every page of the imported modules while timed.
    gc.collect()
    gc.freeze()
    for case in job.cases:
        blank = Measurement(job.suite, case, job.backend, job.threads)
        if job.cold:
            empty_caches(Path(job.cache))
        if (child := os.fork()) == 0:
            run_child(job, blank, channel)
            os._exit(0)
        code = os.waitstatus_to_exitcode(os.waitpid(child, 0)[1])
        if code == -signal.SIGALRM:
            send(replace(blank, failure=f"took more than {job.timeout} s"), channel)
        elif code:
            cause = signal.Signals(-code).name if code < 0 else f"exit status {code}"
            send(replace(blank, failure=f"ended with {cause}"), channel)


if __name__ == "__main__":
    main()
