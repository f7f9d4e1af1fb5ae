"""Waiting for chains, so that Ctrl-C keeps what is done and an error ends the rest."""

import threading
from collections.abc import Callable, Sequence
from concurrent.futures import FIRST_COMPLETED, Future, wait

# A signal that reaches another thread does not end a wait, so waits are short.
_POLL_SECONDS = 0.1


def gather[T](
    futures: Sequence[Future[T]],
    stop: threading.Event | None = None,
    on_result: Callable[[int, T], None] | None = None,
) -> list[T]:
    """The results in order. After Ctrl-C, those of the tasks that finished or that obey `stop`."""
    try:
        pending = set(futures)
        while pending:
            done, pending = wait(pending, _POLL_SECONDS, FIRST_COMPLETED)
            for future in done:
                result = future.result()
                if on_result:
                    on_result(futures.index(future), result)
    except BaseException as error:
        remaining = [future for future in futures if not future.cancel()]
        if stop:
            stop.set()
            wait(remaining)
        # Ctrl-C in a terminal reaches the processes of a pool too, and fails their tasks.
        futures = [future for future in remaining if future.done() and not future.exception()]
        if not (isinstance(error, KeyboardInterrupt) and futures):
            raise
    return [future.result() for future in futures]
