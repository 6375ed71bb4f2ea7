"""A table, and what it should hold: the ids in each version that is retained.

Other engines write and read the table. Each public method but `check` is a step of a walk.
"""

import itertools
from abc import ABC, abstractmethod
from urllib.parse import unquote

import pyarrow.parquet as pq
from pyroaring import BitMap64

from e2e.delta import helpers as delta
from e2e.history.helpers import MERGE_ALL, SCHEMA, column, edit_metadata, restore, rows, rows_of
from e2e.iceberg import row_deletes
from support import deletion_vectors
from support.iceberg_table import local_path
from support.rows import assert_same_rows

FORCED = ("--retain=0h", "--orphan-age=0h", "--force", "--yes")


class Model(ABC):
    def __init__(self, lakepack, table, chance):
        self.lakepack, self.table, self.chance = lakepack, table, chance
        self.ids = frozenset()
        self.retained = {}
        self.next_ids = itertools.count(step=6)

    def note_version(self):
        """The table's newest version is to hold `ids`."""
        assert self.retained.setdefault(self.table.version(), self.ids) == self.ids

    def append(self):
        first = next(self.next_ids)
        self.table.append(rows(first, 6))
        self.ids |= set(range(first, first + 6))

    def delete(self):
        if self.ids:
            first = self.chance.choice(sorted(self.ids))
            last = first + self.chance.randrange(8)
            self.table.open().delete(f"id >= {first} and id <= {last}")
            self.ids -= set(range(first, last + 1))

    def delete_by_position(self):
        if self.ids:
            victim = self.chance.choice(sorted(self.ids))
            for path in self.table.paths():
                stored = pq.read_table(path, columns=["id"])["id"].to_pylist()
                if victim in stored:
                    gone = [at for at, id_ in enumerate(stored) if id_ not in self.ids - {victim}]
                    self._hide(path, gone)
            self.ids -= {victim}

    def abandon_a_file(self):
        self.table.write_file(rows(-10))

    def optimize(self):
        self.lakepack("optimize", self.table, *MERGE_ALL)

    def restore(self):
        version = self.chance.choice(list(self.retained))
        restore(self.lakepack, self.table, version)
        self.ids = self.retained[version]

    def vacuum_by_default(self):
        assert self.lakepack("vacuum", self.table, "--yes")["file_count"] == 0

    def vacuum(self):
        keep = self.chance.randint(1, 3)
        promised = self._promised(keep)
        self.lakepack("vacuum", self.table, "--keep-last", keep, *FORCED)
        self._check_vacuum(promised)

    def check(self):
        assert_same_rows(self.table.read(), rows_of(self.ids))
        for version, ids in self.retained.items():
            assert_same_rows(self.table.read(version=version), rows_of(ids))
        entries = self.lakepack("history", self.table)["history"]
        restorable = [entry for entry in entries if entry["restorable"]]
        assert set(column(restorable, "version")) == set(self.retained)

    @abstractmethod
    def tag(self):
        pass

    @abstractmethod
    def _hide(self, path, positions):
        pass

    @abstractmethod
    def _promised(self, keep):
        """The versions that a forced vacuum must keep."""

    @abstractmethod
    def _check_vacuum(self, promised):
        """Checks that just what they need is left, and forgets the versions that are gone."""


class DeltaModel(Model):
    def __init__(self, lakepack, table, chance):
        super().__init__(lakepack, table, chance)
        table.create(SCHEMA, properties=deletion_vectors.PROPERTIES)
        self.note_version()

    def note_version(self):
        """A vacuum commits twice."""
        for version in range(max(self.retained, default=-1) + 1, self.table.version() + 1):
            self.retained[version] = self.ids

    def tag(self):
        """Delta has no tags; a checkpoint is its way of marking a version."""
        self.table.open().create_checkpoint()

    def _hide(self, path, positions):
        add = [
            add
            for version in delta.log_versions(self.table)
            for add in delta.actions_of(self.table, "add", version)
            if self.table.path / unquote(add["path"]) == path
        ][-1]
        data = deletion_vectors.MAGIC + BitMap64(positions).serialize()
        vector = {
            "storageType": "i",
            "pathOrInlineDv": deletion_vectors.z85(data),
            "sizeInBytes": len(data),
            "cardinality": len(positions),
        }
        again = self.table.add_action(path) | {"deletionVector": vector}
        removal = {key: value for key, value in add.items() if value is not None}
        self.table.commit(delta.removal(removal), {"add": again})

    def _needs(self, version):
        paths = self.table.open(version).get_add_actions()["path"].to_pylist()
        return {self.table.path / unquote(path) for path in paths}

    def _promised(self, keep):
        """Only commits that change files count. One may have lost files to an earlier vacuum."""
        counted = [
            version
            for version in delta.log_versions(self.table)
            if any({"add", "remove"} & set(action) for action in self.table.actions(version))
        ]
        return counted[-keep:]

    def _check_vacuum(self, promised):
        left = delta.data_files(self.table)
        assert left <= set().union(*map(self._needs, promised))
        assert all(self._needs(version) <= left for version in promised if version in self.retained)
        self.retained = {v: ids for v, ids in self.retained.items() if self._needs(v) <= left}


class IcebergModel(Model):
    def __init__(self, lakepack, table, chance):
        super().__init__(lakepack, table, chance)
        table.create(SCHEMA)
        # Position deletes must spell a path as its manifest does, and ours are spelt as URLs.
        edit_metadata(table, lambda metadata: metadata.update(location=f"file://{table.path}"))
        self.tags = {}

    def tag(self):
        name = self.chance.choice(["red", "green"])
        change = self.table.open().manage_snapshots()
        if self.tags.pop(name, None):
            change.remove_tag(name).commit()
        else:
            self.tags[name] = self.chance.choice(list(self.retained))
            change.create_tag(self.tags[name], name).commit()

    def delete(self):
        """pyiceberg drops whole files in one snapshot, and rewrites others in a second."""
        super().delete()
        for snapshot in self.table.open().snapshots()[:-1]:
            if snapshot.snapshot_id not in self.retained:
                rows_then = self.table.read(version=snapshot.snapshot_id)
                self.retained[snapshot.snapshot_id] = frozenset(rows_then["id"].to_pylist())

    def _hide(self, path, positions):
        row_deletes.commit(self.table, row_deletes.positions(self.table, {path: positions}))

    def _promised(self, keep):
        library = self.table.open()
        ancestors = [library.current_snapshot()]
        while len(ancestors) < keep and ancestors[-1]:
            ancestors.append(library.snapshot_by_id(ancestors[-1].parent_snapshot_id))
        return {snapshot.snapshot_id for snapshot in ancestors if snapshot} | {*self.tags.values()}

    def _check_vacuum(self, promised):
        library = self.table.open()
        assert {snapshot.snapshot_id for snapshot in library.snapshots()} == promised
        reached = {library.metadata_location}
        reached |= {entry.metadata_file for entry in library.metadata.metadata_log}
        for snapshot in library.snapshots():
            reached.add(snapshot.manifest_list)
            for manifest in snapshot.manifests(library.io):
                reached.add(manifest.manifest_path)
                reached |= {
                    e.data_file.file_path for e in manifest.fetch_manifest_entry(library.io)
                }
        left = {path for path in self.table.path.rglob("*.*") if path.name != "version-hint.text"}
        assert left <= set(map(local_path, reached))
        self.retained = {v: ids for v, ids in self.retained.items() if v in promised}


MODELS = {"delta": DeltaModel, "iceberg": IcebergModel}
