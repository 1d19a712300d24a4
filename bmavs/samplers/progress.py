"""A progress bar that appears only when a run turns out to be long."""

import time
from typing import Any, Self

_PATIENCE = 2.0  # seconds


class Progress:
    """Shows work done out of a total that may be revised."""

    def __init__(self, enabled: bool, activity: str, unit: str) -> None:
        self._enabled, self._activity, self._unit = enabled, activity, unit
        self._since: float | None = None
        self._bar: Any = None

    def __enter__(self) -> Self:
        return self

    def __exit__(self, *error: object) -> None:
        if self._bar is not None:
            self._bar.close()

    def show(self, done: float, total: float, note: str = "") -> None:
        """Report progress. The wait is timed from the first report, after any compiling."""
        if self._since is None:
            self._since = time.monotonic()
        if not self._enabled or time.monotonic() - self._since < _PATIENCE:
            return
        if self._bar is None:
            from tqdm import tqdm

            self._bar = tqdm(
                desc=self._activity,
                unit=f" {self._unit}",
                initial=done,
                total=total,
                unit_scale=True,
                mininterval=0.25,
                leave=False,
            )
        self._bar.total = total
        self._bar.set_postfix_str(note, refresh=False)
        self._bar.update(done - self._bar.n)
