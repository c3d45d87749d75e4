"""Runs kubectl-hstage."""

from __future__ import annotations

from pathlib import Path
from typing import Any

from ansible.parsing.vault import is_encrypted_file

from ..plugin_utils.action import BinaryAction


class ActionModule(BinaryAction):
    MODULE = "hstage.hcloud.kube_setup"
    BINARY = "kubectl-hstage"

    def on_controller(self, args: dict[str, Any]) -> dict[str, Any]:
        file = args.get("file")
        if not file or not isinstance(file, str) or "://" in file or "$" in file or args.get("definition") is not None:
            return args
        path = Path(file).expanduser()
        if not path.is_absolute():
            file = self.find(file)
            path = Path(self._loader.get_basedir(), file)
        if not _is_vaulted(path):
            return {**args, "file": file}
        # The public way, get_real_file, would put the plain text on disk.
        text = self._loader._get_file_contents(str(path))[0]
        return {**args, "file": None, "definition": text.decode()}

    def find(self, file: str) -> str:
        """Look where copy does: in the role, then beside the playbook, and in the files folder of each first."""
        return str(self._find_needle("files", file))


def _is_vaulted(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as content:
            return bool(is_encrypted_file(content, count=64))
    except OSError:
        return False  # the binary says what is wrong with the file
