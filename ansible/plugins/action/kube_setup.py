"""Runs kubectl-hstage."""

from __future__ import annotations

import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail
from ansible.parsing.vault import is_encrypted_file
from ansible.utils.unsafe_proxy import wrap_var

from ..plugin_utils.action import BinaryAction


class ActionModule(BinaryAction):
    MODULE = "hstage.hcloud.kube_setup"
    BINARY = "kubectl-hstage"

    def on_controller(self, args: dict[str, Any]) -> dict[str, Any]:
        file = args.get("file")
        if not file or not isinstance(file, str) or "://" in file or "$" in file or args.get("definition") is not None:
            return args
        path = Path(os.path.expanduser(file))  # noqa: PTH111 - Path's own raises for an unknown user
        if not path.is_absolute() and not file.startswith("~"):  # Ansible looks nowhere for an unknown user's
            file = self.find(file)
            path = Path(self._loader.get_basedir(), file)
        if _is_vaulted(path):
            return {**args, "file": None, "definition": self._decrypted(path)}
        return {**args, "file": file}

    def _run_as_module(self, binary: str, args: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        """Carry the controller's K8S_AUTH_* variables past sudo, which drops them, in a file: some are secret."""
        own = self._environment()
        names = [name for name in os.environ if re.fullmatch(r"K8S_AUTH_[A-Z_]+", name) and name not in own]
        if not names or self._connection.transport != "local" or not self._connection.become:
            return super()._run_as_module(binary, args, task_vars)
        shell = self._connection._shell
        folder = shell.tmpdir or self._make_tmp_path()
        file = str(shell.join_path(folder, "variables"))
        self._transfer_data(file, "".join(f"export {name}={shlex.quote(os.environ[name])}\n" for name in names))
        self._fixup_perms2([folder, file])
        self._task.environment.append({"HSTAGE_VARIABLES": wrap_var(file)})
        try:
            return super()._run_as_module(binary, args, task_vars)
        finally:
            self._task.environment.pop()

    def _decrypted(self, path: Path) -> str:
        # The public way, get_real_file, would put the plain text on disk.
        text: bytes = self._loader._get_file_contents(str(path))[0]
        try:
            return text.decode(json.detect_encoding(text))
        except UnicodeDecodeError:
            raise AnsibleActionFail(f"{path}: what it decrypts to is not UTF-8 text") from None


def _is_vaulted(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as content:
            return bool(is_encrypted_file(content, count=64))
    except OSError:
        return False  # the binary says what is wrong with the file
