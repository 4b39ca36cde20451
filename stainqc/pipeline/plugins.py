"""Loads plugins one by one, so that a broken one is named and spoils no other."""

import functools
import importlib.util
import inspect
import re
import sys
from collections.abc import Callable, Mapping
from contextvars import ContextVar
from dataclasses import dataclass, field
from importlib.metadata import entry_points
from pathlib import Path
from types import ModuleType
from typing import TYPE_CHECKING

import pluggy

from stainqc.errors import PluginError, UsageError
from stainqc.slide.reading.reader import Reader, use_readers

from . import hookspecs
from .declarations import MaskInfo, MeasurementInfo
from .stage import Stage

if TYPE_CHECKING:
    from stainqc.colour import Normalizer

# Names become file names, column names and metric labels.
_NAME = re.compile(r"[a-z][a-z0-9_]{0,63}")
_EXTENSION = re.compile(r"\.[a-z0-9_-]+")


@dataclass
class Plugins:
    manager: pluggy.PluginManager = field(default_factory=lambda: pluggy.PluginManager("stainqc"))
    stages: dict[str, type[Stage]] = field(default_factory=dict)
    readers: list[Reader] = field(default_factory=list)
    errors: dict[str, str] = field(default_factory=dict)
    """Why a plugin did not load, by its name. While there is one, no slide passes."""
    files: list[Path] = field(default_factory=list)
    """The plugins that came from the plugins folder."""

    def load(self, name: str, importer: Callable[[], object]) -> None:
        try:
            plugin = importer()
            _check_hooks(self.manager, plugin)
            stages = _stages_of(plugin)
            for stage in stages:
                _check_stage(stage, self.stages)
            readers = _readers_of(plugin)
            self.manager.register(plugin, name)
        except (Exception, SystemExit) as error:
            self.errors[name] = f"{type(error).__name__}: {error}"
        else:
            self.stages.update({stage.name: stage for stage in stages})
            self.readers += readers


_in_use: ContextVar[Plugins | None] = ContextVar("plugins", default=None)


def load_plugins(folder: Path | None = None) -> Plugins:
    """Installed plugins, then each `.py` file in `folder`."""
    plugins = _load(folder)
    _in_use.set(plugins)
    use_readers(plugins.readers)
    return plugins


def plugins_in_use(folder: Path | None = None) -> Plugins:
    """Those of this folder, or else the ones that were loaded last."""
    return _load(folder) if folder else _in_use.get() or _load(None)


def normalizers(plugins_folder: Path | None = None) -> "dict[str, type[Normalizer]]":
    """Every normalization method by name. A stage gets those of the plugins that it runs with."""
    offered = reversed(plugins_in_use(plugins_folder).manager.hook.stainqc_normalizers())
    return {method.name: method for methods in offered for method in methods}


def mask_names() -> set[str]:
    """Every mask that a stage can give, whether or not that stage runs."""
    return {name for stage in plugins_in_use().stages.values() for name in stage.gives}


@functools.cache
def _load(folder: Path | None) -> Plugins:
    plugins = Plugins()
    plugins.manager.add_hookspecs(hookspecs)
    for entry in entry_points(group="stainqc"):
        plugins.load(entry.name, entry.load)
    if folder is not None:
        if not folder.is_dir():
            raise UsageError(f"The plugins folder {folder} does not exist.")
        plugins.files = sorted(folder.glob("[!._]*.py"))
        for path in plugins.files:
            plugins.load(path.name, functools.partial(_import_file, path))
    return plugins


def _import_file(path: Path) -> ModuleType:
    spec = importlib.util.spec_from_file_location(f"stainqc_local_{path.stem}", path)
    assert spec and spec.loader
    module = sys.modules[spec.name] = importlib.util.module_from_spec(spec)
    spec.loader.exec_module(module)
    return module


def _stages_of(plugin: object) -> list[type[Stage]]:
    if hook := getattr(plugin, "stainqc_stages", None):
        return list(hook())
    return [
        member
        for member in vars(plugin).values()
        if inspect.isclass(member)
        and issubclass(member, Stage)
        and member.__module__ == getattr(plugin, "__name__", None)
        and not member.__name__.startswith("_")
    ]


def _readers_of(plugin: object) -> list[Reader]:
    readers = []
    for kind in getattr(plugin, "stainqc_readers", tuple)():
        if not (inspect.isclass(kind) and issubclass(kind, Reader)):
            raise PluginError("stainqc_readers must return subclasses of Reader")
        if not _NAME.fullmatch(getattr(kind, "name", "")):
            raise PluginError(f"{kind.__name__} needs a name of lower-case letters, digits and _")
        listed = kind.extensions
        if not isinstance(listed, tuple) or not all(map(_EXTENSION.fullmatch, listed)):
            raise PluginError(f'{kind.__name__}.extensions must be a tuple such as (".kfb",)')
        readers.append(kind())
    return readers


def _check_hooks(manager: pluggy.PluginManager, plugin: object) -> None:
    """Catches what pluggy lets through in silence: a hook that would never get its arguments."""
    for name, hook in inspect.getmembers(plugin, inspect.isroutine):
        marked = manager.parse_hookimpl_opts(plugin, name) is not None
        if not marked and not name.startswith("stainqc_"):
            continue
        if not hasattr(hookspecs, name):
            raise PluginError(f"there is no hook called {name}")
        if not marked:
            raise PluginError(f"{name} lacks the @hookimpl decorator")
        for parameter in inspect.signature(hook).parameters.values():
            plain = parameter.kind is parameter.POSITIONAL_OR_KEYWORD
            if not plain or parameter.default is not parameter.empty:
                raise PluginError(
                    f"{name} would get nothing for `{parameter}`: hooks take plain named arguments"
                )


def _check_stage(stage: type[Stage], known: dict[str, type[Stage]]) -> None:
    label = stage.__name__
    for listed in ("needs", "gives", "after", "sidecars"):
        if isinstance(getattr(stage, listed), str):
            raise PluginError(f"{label}.{listed} must be a tuple of names, not one string")
    for name in (getattr(stage, "name", ""), *stage.gives):
        if not _NAME.fullmatch(name):
            raise PluginError(f"{label} needs names of lower-case letters, digits and _: {name!r}")
    for member, kind in ("mask_info", MaskInfo), ("measurement_info", MeasurementInfo):
        declared = getattr(stage, member)
        if not isinstance(declared, Mapping) or {*map(type, declared.values())} - {kind}:
            raise PluginError(f"{label}.{member} must map names to {kind.__name__}")
    if stray := set(stage.mask_info) - set(stage.gives):
        raise PluginError(f"{label}.mask_info has {min(stray)}, which is not in its `gives`")
    if stage.measure is Stage.measure:
        raise PluginError(f"{label} has no measure method")
    if stage.name in known:
        raise PluginError(f"there is already a stage called {stage.name}")
