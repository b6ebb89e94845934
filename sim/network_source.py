"""A scenario's `network`: a generator, a file or a graph in memory."""

from __future__ import annotations

import hashlib
import json
import threading
from collections.abc import Mapping
from pathlib import Path
from typing import Any

import numpy as np
from cachetools import LRUCache, cached
from pydantic import (
    BaseModel,
    ConfigDict,
    InstanceOf,
    SerializationInfo,
    StrictBool,
    StrictInt,
    model_serializer,
    model_validator,
)

from trustsim.agents.errors import InputError
from trustsim.agents.schema import plain, unknown
from trustsim.sim import generators
from trustsim.sim.network import Network, Reading

_FILE_KEYS = ("file", "format", "encoding", "directed", "source", "target", "weight", "ignore_case")
_CACHE_BYTES = 128 * 2**20


class NetworkSource(BaseModel):
    """Where a run's graph comes from. Sources are equal when they give the same graphs.

    >>> NetworkSource.model_validate({"kind": "cycle", "n": 5}).build(seed=1)
    Network(principals=5, edges=10, directed=False)
    """

    model_config = ConfigDict(frozen=True)

    kind: str | None = None
    arguments: dict[str, Any] = {}
    file: Path | None = None
    format: str | None = None
    encoding: str | None = None
    directed: StrictBool | None = None
    source: StrictInt | str | None = None
    target: StrictInt | str | None = None
    weight: StrictInt | str | None = None
    ignore_case: StrictBool | None = None
    graph: InstanceOf[Network] | None = None

    @model_validator(mode="before")
    @classmethod
    def _fields(cls, value: Any) -> dict[str, Any]:
        table = dict(value) if isinstance(value, Mapping) else {"graph": value}
        if table.keys() == {"graph"}:
            return {"graph": _network(table["graph"])}
        if ("kind" in table) == ("file" in table):
            raise InputError(
                'give either a generator (kind = "watts_strogatz") or a file (file = "edges.txt")'
            )
        if "kind" in table:
            kind = str(table.pop("kind"))
            arguments = generators.with_whole_counts(plain(table))
            generators.check(kind, arguments)
            return {"kind": kind, "arguments": arguments}
        for key in table:
            if key not in _FILE_KEYS:
                raise unknown("key", key, _FILE_KEYS)
        path = Path(str(table["file"])).expanduser()
        if not path.is_file():
            raise InputError(f"there is no graph file {path.absolute()}")
        return {**table, "file": path.absolute()}

    @model_serializer
    def _dump(self, info: SerializationInfo) -> dict[str, Any]:
        if self.graph is not None and info.mode_is_json():
            return {"graph": repr(self.graph), "digest": self.digest()}
        return self.table()

    @property
    def random(self) -> bool:
        """Whether each seed gives another graph. A generator's own `seed` argument fixes it."""
        return bool(self.kind and generators.is_random(self.kind) and "seed" not in self.arguments)

    def build(self, seed: int) -> Network:
        if self.graph is not None:
            return self.graph
        if self.file is not None:
            return _read(self.file, _version(self.file), **self._options())
        # Some generators seed NumPy's legacy generator, which takes 32 bits.
        drawn = (
            {"seed": int(np.random.SeedSequence(seed).generate_state(1)[0])} if self.random else {}
        )
        return _generate(self.kind, json.dumps(self.arguments | drawn, sort_keys=True))

    def caveats(self) -> list[str]:
        """What a reader must be told of the graph, in sentences without their full stops."""
        return list(generators.caveats(self.kind, self.arguments))

    def reading(self) -> Reading | None:
        """How the graph was read, if it came from a file."""
        return None if self.kind else self.build(0).reading

    def table(self) -> dict[str, Any]:
        """The plain table that validates back to an equal source."""
        if self.graph is not None:
            return {"graph": self.graph}
        if self.file is not None:
            return {"file": str(self.file), **self._options()}
        return {"kind": self.kind, **self.arguments}

    def digest(self) -> str:
        """A hash of the generator's settings, or else of the graph itself, wherever it is kept."""
        if self.kind is None:
            return self.build(0).digest
        return hashlib.sha256(json.dumps(self.table(), sort_keys=True).encode()).hexdigest()

    def portable(self) -> NetworkSource:
        """An equal source that needs no file, and so no longer follows changes to one."""
        return self if self.file is None else NetworkSource(graph=self.build(0))

    def __eq__(self, other: object) -> bool:
        return isinstance(other, NetworkSource) and self.digest() == other.digest()

    def __hash__(self) -> int:
        return hash(self.digest())

    def _options(self) -> dict[str, Any]:
        return {key: value for key in _FILE_KEYS[1:] if (value := getattr(self, key)) is not None}


def _network(graph: Any) -> Network:
    if isinstance(graph, Network):
        return graph
    if hasattr(graph, "is_multigraph"):
        return Network.from_networkx(graph)
    if hasattr(graph, "tocoo"):
        return Network.from_matrix(graph)
    raise InputError(
        "a network is a table with `kind` or `file`, a networkx graph or a SciPy sparse matrix, "
        f"not a {type(graph).__name__}"
    )


def _version(path: Path) -> tuple[int, ...]:
    try:
        status = path.stat()
    except OSError as error:
        raise InputError(f"cannot read {path}: {error.strerror}") from None
    return status.st_ino, status.st_size, status.st_mtime_ns, status.st_ctime_ns


def _cache() -> Any:
    """Keep recent networks up to a size in bytes, or one alone that is larger."""

    def size(network: Network) -> int:
        per_principal = 80 * (1 + len(network.attributes))
        return min(_CACHE_BYTES, 2000 + 16 * network.edges + per_principal * network.principals)

    return cached(LRUCache(_CACHE_BYTES, size), condition=threading.Condition())


@_cache()
def _generate(kind: str, arguments: str) -> Network:
    return generators.generate(kind, json.loads(arguments))


@_cache()
def _read(path: Path, version: tuple[int, ...], **options: Any) -> Network:
    from trustsim.sim.readers.graph_files import read_graph

    return read_graph(path, **options)
