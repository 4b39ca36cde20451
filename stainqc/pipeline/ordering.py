"""The order of stages, which follows from what they declare."""

import graphlib
from collections.abc import Iterable, Mapping

from stainqc.errors import PluginError

from .findings import USABLE
from .stage import Stage
from .stage_set import StageSet


def ordered(stage_set: StageSet, wanted: Iterable[str], *, lenient: bool) -> tuple[Stage, ...]:
    """`lenient` lets a need go unmet, when its plugin may be one that did not load."""
    stages = stage_set.running
    # A region limits every run, whichever stages are asked for.
    limiting = [name for name, stage in stages.items() if stage.limiting_masks]
    needs: dict[str, list[str]] = {}
    pending = [*wanted, *limiting]
    while pending:
        if (name := pending.pop()) not in needs:
            needs[name] = _providers(stage_set, stages[name], lenient)
            pending += needs[name]
    graph = {}
    for name in sorted(needs):
        after = (stage_set.replacements.get(other, other) for other in stages[name].after)
        graph[name] = [*needs[name], *(one for one in after if one in needs and one != name)]
    spoiling = [name for name in graph if stages[name].spoiling_masks]
    for name in graph:
        _put_first(limiting, name, graph)
    for name in graph:
        if USABLE in (*stages[name].gives, *stages[name].needs):
            _put_first(spoiling, name, graph)
    try:
        return tuple(stages[name] for name in graphlib.TopologicalSorter(graph).static_order())
    except graphlib.CycleError as error:
        raise PluginError(f"Stages need each other: {' → '.join(error.args[1])}.") from error


def _providers(stage_set: StageSet, stage: Stage, lenient: bool) -> list[str]:
    providers = []
    for need in stage.needs:
        try:
            providers.append(stage_set.provider(stage, need))
        except PluginError:
            if not lenient:
                raise
    return list(filter(None, providers))


def _put_first(others: Iterable[str], name: str, graph: dict[str, list[str]]) -> None:
    """Those of them that can go before this stage do."""
    for other in others:
        if name not in _with_ancestors(other, graph) and other not in _with_ancestors(name, graph):
            graph[name].append(other)


def _with_ancestors(name: str, graph: Mapping[str, list[str]]) -> set[str]:
    found, pending = set(), [name]
    while pending:
        if (each := pending.pop()) not in found:
            found.add(each)
            pending += graph[each]
    return found
