"""Plain Parquet folders on local disk and on S3, which pyarrow writes and reads."""

import io
import posixpath

import duckdb
import pyarrow as pa
import pyarrow.dataset as ds
import pyarrow.parquet as pq
from pyarrow import fs

from support.rows import assert_same_rows

NO_RETENTION = ("--retain", "0h", "--force", "--yes")
MERGE_PAIRS = ("--min-input-files", "2")


def batch(number, rows=20):
    ids = range(number * rows, (number + 1) * rows)
    return pa.table({"id": ids, "name": [f"n{i % 7}" for i in ids]})


def parquet_bytes(rows, **options):
    sink = io.BytesIO()
    pq.write_table(rows, sink, **options)
    return sink.getvalue()


class Folder:
    """A dataset named "data", alone in its parent. `rows` is what it should hold, by file."""

    def __init__(self, lakepack, filesystem, parent, scheme="", s3=None):
        self.lakepack = lakepack
        self.fs = filesystem
        self.s3 = s3
        self.parent = parent
        self.root = f"{parent}/data"
        self.scheme = scheme
        self.location = scheme + self.root
        self.rows = {}

    @classmethod
    def local(cls, lakepack, parent):
        return cls(lakepack, fs.LocalFileSystem(), str(parent))

    @classmethod
    def on_s3(cls, lakepack, s3):
        filesystem = fs.S3FileSystem(endpoint_override=s3.endpoint, region="us-east-1")
        return cls(lakepack, filesystem, s3.new_bucket(), "s3://", s3)

    def beside(self, name):
        other = Folder(self.lakepack, self.fs, self.parent, self.scheme, self.s3)
        other.root = f"{self.parent}/{name}"
        other.location = self.scheme + other.root
        return other

    def run(self, command, *args, below="", **options):
        env = self.s3.env if self.s3 else None
        return self.lakepack(command, self.location + below, *args, env=env, **options)

    def put(self, path, body):
        whole = f"{self.root}/{path}"
        if self.s3:
            self.s3.put(*whole.split("/", 1), body)
            return
        self.fs.create_dir(posixpath.dirname(whole))
        with self.fs.open_output_stream(whole, compression=None) as out:
            out.write(body)

    def write(self, path, rows, **options):
        self.put(path, parquet_bytes(rows, **options))
        self.rows[path] = rows

    def fill(self, *folders, files=5):
        for folder in folders or [""]:
            for _ in range(files):
                number = len(self.rows)
                self.write(posixpath.join(folder, f"f{number}.parquet"), batch(number))
        return self

    def delete(self, path):
        if self.s3:
            bucket, key = f"{self.root}/{path}".split("/", 1)
            self.s3.client.delete_object(Bucket=bucket, Key=key)
        else:
            self.fs.delete_file(f"{self.root}/{path}")

    def contents(self, root=None):
        """Every file, hidden ones too, as {relative path: bytes}."""
        root = root or self.root
        found = self.fs.get_file_info(fs.FileSelector(root, recursive=True, allow_not_found=True))
        return {
            info.path[len(root) + 1 :]: self.fs.open_input_file(info.path).read()
            for info in found
            if info.is_file
        }

    def everything(self):
        return self.contents(self.parent)

    def workplace(self):
        return self.contents(f"{self.parent}/.data.lakepack")

    def data(self):
        """The files that a reader takes, as {relative path: rows}."""
        return {
            path: pq.ParquetFile(io.BytesIO(body)).read()
            for path, body in self.contents().items()
            if path.endswith(".parquet") and body.endswith(b"PAR1")
        }

    def assert_whole(self):
        assert_same_rows(list(self.data().values()), list(self.rows.values()))

    def assert_tidy(self):
        """Nothing is left of a swap but its entry and the files that it replaced."""
        assert {path.split("/")[0] for path in self.workplace()} <= {"journal", "replaced"}

    def read_with_pyarrow(self):
        return ds.dataset(self.root, filesystem=self.fs, partitioning="hive").to_table()

    def read_with_duckdb(self, scratch):
        """Of a copy, for S3: DuckDB would have to download its extension."""
        root = self.copy_to(scratch) if self.s3 else self.root
        return duckdb.read_parquet(f"{root}/**/*.parquet", hive_partitioning=True).to_arrow_table()

    def copy_to(self, folder):
        for path, body in self.contents().items():
            (folder / path).parent.mkdir(parents=True, exist_ok=True)
            (folder / path).write_bytes(body)
        return folder
