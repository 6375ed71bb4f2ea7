"""Small tables on a remote store, which is one of azure.Azure, gcs.Gcs and hdfs.Hdfs."""

import deltalake
import pyarrow as pa
import pyarrow.fs

SCHEMA = pa.schema([("id", pa.int64()), ("part", pa.string())])
PARTS = ["plain", "a b+é=%2F"]
BATCHES = [pa.table({"id": [n, -n], "part": PARTS}, SCHEMA) for n in range(1, 4)]
VACUUM_ALL = ("--retain", "0h", "--orphan-age", "0h", "--force", "--yes")


def names(cloud, folder):
    """Of the files below a folder, relative to it, as another client lists them."""
    root = cloud.path(folder)
    found = cloud.files.get_file_info(pyarrow.fs.FileSelector(root, recursive=True))
    return {file.path[len(root) + 1 :] for file in found if file.is_file}


class CopiedDeltaTable:
    """deltalake writes it on disk and reads it there; another client copies it there and back."""

    def __init__(self, cloud, scratch, batches=BATCHES):
        self.cloud, self.scratch = cloud, scratch
        self.location = f"{cloud.new_folder()}/orders"
        written = scratch / "written"
        for rows in batches:
            deltalake.write_deltalake(written, rows, mode="append")
        for file in written.rglob("*.*"):
            cloud.put(f"{self.location}/{file.relative_to(written)}", file.read_bytes())

    @property
    def arguments(self):
        return [self.location]

    def names(self):
        return names(self.cloud, self.location)

    def data_names(self):
        return {name for name in self.names() if not name.startswith("_delta_log/")}

    def open(self):
        for name in self.names():
            copy = self.scratch / "read" / name
            copy.parent.mkdir(parents=True, exist_ok=True)
            path = self.cloud.path(f"{self.location}/{name}")
            with self.cloud.files.open_input_stream(path, compression=None) as file:
                copy.write_bytes(file.read())
        return deltalake.DeltaTable(self.scratch / "read")

    def read(self):
        return self.open().to_pyarrow_dataset().to_table()
