"""What a command gives back."""

from collections.abc import Iterator, Mapping
from dataclasses import dataclass
from typing import Any


class Result:
    """A JSON object, whose keys are attributes too: `result.files_added`, `result["files_added"]`.

    Objects within it, and within its lists, are results as well. It is no Mapping, whose methods
    would hide the keys `keys` and `values`.
    """

    def __init__(self, fields: Mapping[str, Any]) -> None:
        self._fields = dict(fields)
        self._wrapped: dict[str, Any] = {}

    def to_dict(self) -> dict[str, Any]:
        """Plain dictionaries and lists, as `json.dumps` takes them."""
        return self._fields

    def __getitem__(self, key: str) -> Any:
        if key not in self._wrapped:
            self._wrapped[key] = _wrap(self._fields[key])
        return self._wrapped[key]

    def __getattr__(self, key: str) -> Any:
        if key.startswith("_") or key not in self._fields:
            raise AttributeError(f"the result has no key {key!r}")
        return self[key]

    def __contains__(self, key: str) -> bool:
        return key in self._fields

    def __iter__(self) -> Iterator[str]:
        return iter(self._fields)

    def __len__(self) -> int:
        return len(self._fields)

    def __dir__(self) -> list[str]:
        return [*self._fields, "to_dict"]

    def __eq__(self, other: object) -> bool:
        return self._fields == (other._fields if isinstance(other, Result) else other)

    __hash__ = None  # type: ignore[assignment]

    def __repr__(self) -> str:
        return f"Result({self._fields!r})"


def _wrap(value: Any) -> Any:
    if isinstance(value, dict):
        return Result(value)
    return [_wrap(item) for item in value] if isinstance(value, list) else value


@dataclass(frozen=True)
class Progress:
    """How far a command has come in its current phase, such as "rewriting"."""

    phase: str
    bytes_done: int
    bytes_total: int  # zero while unknown
