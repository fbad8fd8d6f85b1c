"""Adds the native module to a wheel, if this machine can compile it."""

import sys
import tempfile
from pathlib import Path
from typing import Any

from hatchling.builders.hooks.plugin.interface import BuildHookInterface


class NativeModule(BuildHookInterface):  # type: ignore[type-arg]
    def initialize(self, version: str, build_data: dict[str, Any]) -> None:
        sys.path.insert(0, self.root)
        from codegen.backends.base import MissingToolError
        from codegen.runtime.native import compiling, module

        self._folder = tempfile.TemporaryDirectory()
        built = Path(self._folder.name, module.PLACE.name)
        try:
            if version == "editable":
                compiling.install()
                return
            built.write_bytes(compiling.compiled_module())
        except MissingToolError as error:
            self.app.display_warning(f"Calls will go through Python: {error}")
            return
        build_data["force_include"][str(built)] = f"codegen/{built.name}"
        build_data.update(pure_python=False, infer_tag=True)
