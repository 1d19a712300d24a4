"""Run short tasks on threads, giving their results in order."""

import threading
from collections import deque
from collections.abc import Callable, Iterable, Iterator
from concurrent.futures import Future, ThreadPoolExecutor
from itertools import islice
from typing import Generic, Self, TypeVar

Task = TypeVar("Task")
Outcome = TypeVar("Outcome")
Workspace = TypeVar("Workspace")


class Workers(Generic[Workspace]):
    """Threads that each own a workspace. Leaving the block drops the tasks not yet begun.

    Tasks take some tens of milliseconds, which is how long Ctrl-C has to wait.
    """

    def __init__(self, threads: int, new_workspace: Callable[[], Workspace]) -> None:
        self._threads = threads
        self._new_workspace = new_workspace
        self._pool = ThreadPoolExecutor(threads, thread_name_prefix="bmavs")
        self.workspaces: dict[int, Workspace] = {}

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        self._pool.shutdown(cancel_futures=True)

    def map(
        self, function: Callable[[Task, Workspace], Outcome], tasks: Iterable[Task]
    ) -> Iterator[Outcome]:
        """Call ``function(task, workspace)``, reading only a few tasks ahead."""

        def run(task: Task) -> Outcome:
            thread = threading.get_ident()
            if thread not in self.workspaces:
                self.workspaces[thread] = self._new_workspace()
            return function(task, self.workspaces[thread])

        remaining = iter(tasks)
        if self._threads == 1:
            yield from map(run, remaining)
        elif not self.workspaces:
            # The first task may have to compile, which only the main thread can interrupt.
            yield from map(run, islice(remaining, 1))
        pending: deque[Future[Outcome]] = deque()
        for task in remaining:
            pending.append(self._pool.submit(run, task))
            if len(pending) > 4 * self._threads:
                yield pending.popleft().result()
        while pending:
            yield pending.popleft().result()
