"""Keeps what the tasks of one `ansible-playbook --check` would have done, for the later ones to plan against."""

from __future__ import annotations

import fcntl
from collections.abc import Callable
from pathlib import Path
from typing import Any

from ansible import constants

Result = dict[str, Any]


def run_in_preview(run: Callable[[list[str]], Result]) -> Result:
    """Call run with the entries so far, and keep those that it adds."""
    # Ansible makes this folder for the run, and removes it afterwards. Each worker is a process of its own.
    with Path(constants.DEFAULT_LOCAL_TMP, "hstage-preview").open("a+", encoding="utf-8") as file:

        def read(lock: int) -> list[str]:
            fcntl.flock(file, lock)
            file.seek(0)
            return [line.rstrip("\n") for line in file]

        entries = read(fcntl.LOCK_SH)
        fcntl.flock(file, fcntl.LOCK_UN)  # tasks that change nothing need not wait for each other
        result = run(entries)
        if "hstage_preview" in result and (latest := read(fcntl.LOCK_EX)) != entries:
            result = run(latest)
        file.writelines(entry + "\n" for entry in result.pop("hstage_preview", []))
    return result
