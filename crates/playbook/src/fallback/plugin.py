"""Ansible's end of the fallback: a connection, a callback and an action plugin in one file.

Ansible logs in nowhere. Each command goes back to stead, which runs it on the task's host.
A message either way is a line of JSON, followed by the bytes whose sizes it gives.
"""

from __future__ import annotations

import json
import os
import shlex
import socket
from typing import Any

from ansible.errors import AnsibleConnectionFailure, AnsibleError
from ansible.playbook.task import Task
from ansible.plugins.action import ActionBase
from ansible.plugins.callback import CallbackBase
from ansible.plugins.connection import ConnectionBase

try:
    from ansible.module_utils.secrets import mask_secrets
except ImportError:  # Before 2.22, a module masks its own result.
    mask_secrets = str

try:
    from ansible.template import trust_as_template
except ImportError:  # Before 2.19, all text is trusted.
    trust_as_template = str

DOCUMENTATION = """
name: stead
short_description: Runs commands through stead
description: Runs commands through stead.
author: stead
"""

# Files are sought where the user's task would seek them, not beside the generated one.
Task.get_search_path = lambda self: json.loads(os.environ["STEAD_FALLBACK_SEARCH"])


def ask(request: dict[str, Any], data: bytes = b"") -> tuple[int, bytes, bytes]:
    with socket.socket(socket.AF_UNIX) as link:
        link.connect(os.environ["STEAD_FALLBACK_SOCKET"])
        link.sendall(json.dumps({**request, "size": len(data)}).encode() + b"\n" + data)
        with link.makefile("rb") as reader:
            answer = json.loads(reader.readline())
            if "error" in answer:
                raise AnsibleConnectionFailure(answer["error"])
            return answer["status"], reader.read(answer["stdout"]), reader.read(answer["stderr"])


def plain(value: Any, masked: bool) -> Any:
    """`value` as strict JSON holds it."""
    if hasattr(value, "items"):
        return {plain(str(key), masked): plain(item, masked) for key, item in value.items()}
    if isinstance(value, (list, tuple, set)):
        return [plain(item, masked) for item in value]
    if value is None or isinstance(value, int) or (isinstance(value, float) and value - value == 0):
        return value
    text = str(value).encode(errors="replace").decode()
    return mask_secrets(text) if masked else text


class Connection(ConnectionBase):
    transport = "stead"
    has_pipelining = True
    always_pipeline_modules = True
    has_tty = False

    def _connect(self) -> Connection:
        self._connected = True
        return self

    def exec_command(
        self, cmd: str, in_data: bytes | None = None, sudoable: bool = True
    ) -> tuple[int, bytes, bytes]:
        return ask({"run": cmd}, in_data or b"")

    def put_file(self, in_path: str, out_path: str) -> None:
        with open(in_path, "rb") as file:
            self._transfer(f"cat > {shlex.quote(out_path)}", file.read())

    def fetch_file(self, in_path: str, out_path: str) -> None:
        content = self._transfer(f"cat < {shlex.quote(in_path)}", b"")
        with open(out_path, "wb") as file:
            file.write(content)

    def _transfer(self, command: str, data: bytes) -> bytes:
        status, stdout, stderr = self.exec_command(command, data)
        if status:
            raise AnsibleError(stderr.decode(errors="replace"))
        return stdout

    def reset(self) -> None:
        ask({"reset": True})

    def close(self) -> None:
        self._connected = False


class CallbackModule(CallbackBase):
    """An action may ask for its own result to be hidden, which only a callback gets to see."""

    CALLBACK_VERSION = 2.0
    CALLBACK_NAME = "stead"

    def v2_runner_on_ok(self, result: Any, ignore_errors: bool = False) -> None:
        # Before 2.19, it has no `result`.
        if "censored" in (result.result if hasattr(result, "result") else result._result):
            os.environ["STEAD_FALLBACK_HIDDEN"] = "1"

    v2_runner_on_failed = v2_runner_on_skipped = v2_runner_on_ok


class ActionModule(ActionBase):
    """Tells stead which of `modules` exist, or what a `lookup` or filter gives, or else the result of the task before."""

    def run(self, tmp: None = None, task_vars: dict[str, Any] | None = None) -> dict[str, Any]:
        if "modules" in self._task.args:
            ask({"answer": [self._exists(**module) for module in self._task.args["modules"]]})
        elif "lookup" in self._task.args:
            ask({"answer": self._look_up(**self._task.args["lookup"])})
        elif "apply" in self._task.args:
            ask({"answer": self._apply(**self._task.args["apply"])})
        else:
            result = (task_vars or {})["stead_result"]
            shown = plain(result, True)
            if "STEAD_FALLBACK_HIDDEN" in os.environ:
                shown = {name: value if isinstance(value, bool) else "********" for name, value in shown.items()}
            ask({"answer": {"result": plain(result, False), "shown": shown}})
        return {}

    def _look_up(
        self, name: str, terms: list[Any], options: dict[str, Any], vars: dict[str, Any] | None
    ) -> dict[str, Any]:
        loader = self._shared_loader_obj.lookup_loader
        plugin = loader.get(name, loader=self._loader, templar=self._templar)
        if plugin is None:
            return {}
        declared = (plugin.option_definitions or {}).values()
        wanted = [entry["name"] for option in declared for entry in option.get("vars", [])]
        if wanted and vars is None:
            return {"wants": wanted}
        search = self._task.get_search_path()
        try:
            found = plugin.run(terms, {"ansible_search_path": search, **(vars or {})}, **options)
        except Exception as error:
            return {"error": plain(error, True)}
        return {"found": plain(found if isinstance(found, list) else [found], False)}

    def _apply(self, kind: str, name: str, values: dict[str, Any]) -> dict[str, Any]:
        if not self._exists(name, [], kind):
            return {}
        operator = "|" if kind == "filter" else "is"
        template = trust_as_template(f"{{{{ [input {operator} {name}(*positional, **named)] }}}}")
        self._templar.available_variables = values
        try:
            return {"found": plain(self._templar.template(template), False)}
        except Exception as error:
            return {"error": plain(error, True)}

    def _exists(self, name: str, collections: list[str], kind: str) -> bool:
        shared = self._shared_loader_obj
        loaders = [shared.lookup_loader] if kind == "lookup" else [shared.module_loader, shared.action_loader]
        search = [*collections, "ansible.legacy"] if collections else None
        try:
            if kind in ("filter", "test"):
                return getattr(shared, f"{kind}_loader").get(name) is not None
            return any(loader.has_plugin(name, collection_list=search) for loader in loaders)
        except (AnsibleError, KeyError):
            return False
