"""Runs kubectl-hstage."""

from __future__ import annotations

import contextlib
import json
import os
import re
import shlex
from pathlib import Path
from typing import Any

from ansible.errors import AnsibleActionFail, AnsibleError
from ansible.parsing.vault import is_encrypted_file
from ansible.utils.unsafe_proxy import wrap_var

from ..plugin_utils.action import BinaryAction

# Each option with its aliases.
FILE = ("file", "src")
DEFINITION = ("definition", "resource_definition", "inline")


class ActionModule(BinaryAction):
    MODULE = "hstage.hcloud.kube_setup"
    BINARY = "kubectl-hstage"

    def send(self, args: dict[str, Any], task_vars: Any) -> dict[str, Any]:
        if args.get("template") is None:
            return super().send(args, task_vars)
        for other in (*FILE, *DEFINITION, "kustomize"):
            if args.get(other) is not None:
                raise AnsibleActionFail(f"parameters are mutually exclusive: template|{other}")
        texts = [self._rendered(template, task_vars) for template in _listed(args["template"])]
        return super().send({**_without(args, "template", *DEFINITION), "definition": texts}, task_vars)

    def on_controller(self, args: dict[str, Any]) -> dict[str, Any]:
        if any(args.get(name) is not None for name in DEFINITION):
            return args
        if _is_relative(kustomize := args.get("kustomize")):
            with contextlib.suppress(AnsibleActionFail):  # it may be a repository, such as github.com/org/repo
                args = {**args, "kustomize": self.find(str(kustomize))}
        name = next((name for name in FILE if args.get(name)), None)
        if name is None:
            return args
        files = [self.find(file) if _is_relative(file) else file for file in _listed(args[name])]
        paths = [Path(self._loader.get_basedir(), os.path.expanduser(str(file))) for file in files]  # noqa: PTH111 - Path's own raises for an unknown user
        if not any(map(_is_vaulted, paths)):
            return {**args, name: files}
        if args.get("kustomize") or not all(path.is_file() for path in paths):
            raise AnsibleActionFail("a vaulted file goes only with other files, not with a folder, a URL or kustomize")
        texts = [self._decrypted(path) for path in paths]
        return {**_without(args, *FILE, *DEFINITION), "definition": texts if len(texts) > 1 else texts[0]}

    def _rendered(self, template: Any, task_vars: Any) -> Any:
        options = dict(template) if isinstance(template, dict) else {"path": template}
        path = options.pop("path", None)
        if not path or not isinstance(path, str):
            raise AnsibleActionFail("template must be a path, a dict with path, or a list of these")
        lookups = self._shared_loader_obj.lookup_loader
        lookup = lookups.get("ansible.builtin.template", loader=self._loader, templar=self._templar)
        variables = {**task_vars, "ansible_search_path": self._task.get_search_path()}
        try:
            text = lookup.run([path], variables=variables, **options)[0]
        except AnsibleError as error:
            raise AnsibleActionFail(f"template {path}: {error}") from None
        return wrap_var(text or "")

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


def _listed(value: Any) -> list[Any]:
    return value if isinstance(value, list) else [value]


def _without(args: dict[str, Any], *names: str) -> dict[str, Any]:
    return {name: value for name, value in args.items() if name not in names}


def _is_relative(path: Any) -> bool:
    """Report whether a path is one to search for. Ansible looks nowhere for an unknown user's home."""
    return isinstance(path, str) and path != "" and not re.search(r"^[/~]|://|\$", path)


def _is_vaulted(path: Path) -> bool:
    try:
        if not path.is_file():
            return False
        with path.open("rb") as content:
            return bool(is_encrypted_file(content, count=64))
    except OSError:
        return False  # the binary says what is wrong with the file
