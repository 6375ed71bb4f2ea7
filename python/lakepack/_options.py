"""The keyword arguments of each function. `lakepack COMMAND --help` says what they do."""

from collections.abc import Callable, Mapping, Sequence
from datetime import datetime, timedelta
from os import PathLike
from typing import Literal, Required, TypedDict

from lakepack._results import Progress

Size = int | str  # bytes, or with a unit: "256MB"
Duration = timedelta | str  # "7d"
Time = datetime | str  # a datetime needs a zone; text is UTC unless it has an offset
Columns = str | Sequence[str]
Place = str | PathLike[str]


class Common(TypedDict, total=False):
    catalog: Place | None
    config: Place | None
    threads: int | None
    memory: Size | None
    spill_dir: Place | None
    commit_safety: Literal["conditional", "sole-writer"] | None
    storage: Mapping[str, str] | None  # settings such as "s3.endpoint", in place of a config file
    progress: Callable[[Progress], object] | None


class Advise(Common, total=False):
    top: int | None


class Describe(Common, total=False):
    partitions: bool
    keys: Columns | None
    version: int | None
    max_age: Duration | None
    top: int | None


class Files(Common, total=False):
    where: str | None
    version: int | None
    max_age: Duration | None


class Compaction(Common, total=False):
    where: str | None
    matching: str | None
    target_size: Size | None
    min_size: Size | None
    max_size: Size | None
    min_input_files: int | None
    purge_deletes: int | None
    purge_percent: int | None
    all: bool
    only: Literal["data", "manifests"] | None
    sort: Columns | None
    zorder: Columns | None
    hilbert: Columns | None
    migrate: bool
    max_bytes: Size | None
    codec: str | None
    verify: bool
    no_splice: bool


class Optimize(Compaction, total=False):
    commit_every: Size | None
    max_commits: int | None
    output: Place | None
    work_dir: Place | None
    dry_run: bool
    top: int | None


class Plan(Compaction, total=False):
    task_size: Size | None
    workers: int | None


class Commit(Common, total=False):
    partial: bool


class Auto(Common, total=False):
    dry_run: bool


class Confirmed(Common, total=False):
    dry_run: bool
    yes: bool


class Vacuum(Confirmed, total=False):
    retain: Duration | None
    older_than: Time | None
    keep_last: int | None
    snapshots: str | Sequence[int] | None
    orphan_age: Duration | None
    orphans_before: Time | None
    orphans_in: Place | None
    only: Literal["expired", "orphans"] | None
    drop_bookmarks: bool
    work_dir: Place | None
    force: bool
    keep_strays: bool
    top: int | None


class Layout(Confirmed, total=False):
    add_partition: Columns | None
    drop_partition: Columns | None
    cluster_by: Columns | None
    dynamic_partition: str | None
    keys: Columns | None


class Alter(Common, total=False):
    set: Mapping[str, object] | None
    unset: str | Sequence[str] | None  # one key, or several
    sort_order: Columns | None
    dry_run: bool


class History(Common, total=False):
    limit: int | None
    work_dir: Place | None


class Restore(Confirmed, total=False):
    version: int | None
    timestamp: Time | None
    work_dir: Place | None


class Check(Confirmed, total=False):
    digest: bool
    version: int | None
    repair: bool


class Refresh(Common, total=False):
    where: str | None
    force: bool
    forget: bool
    file_format: Literal["parquet", "orc", "avro", "csv", "json"] | None
    expire_after: Duration | None
    known_only: bool
    keep_missing: bool
    top: int | None


class Convert(Common, total=False):
    to: Required[Literal["iceberg", "delta"]]
    name: str | None
    dry_run: bool


class Drain(Common, total=False):
    target_size: Size | None
    verify: bool
    abandon: bool
    dry_run: bool


class Sql(Common, total=False):
    force: bool
    read_only: bool


# The binary takes no size without a unit.
SIZES = frozenset(
    {"memory", "target_size", "min_size", "max_size", "max_bytes", "commit_every", "task_size"}
)
