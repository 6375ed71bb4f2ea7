"""A plain folder is compacted, restored and vacuumed on each store."""

import io

import pyarrow.parquet as pq

from e2e.swap.helpers import NO_RETENTION, batch, parquet_bytes
from support.cloud_tables import names
from support.program import KILLED
from support.rows import assert_same_rows


def test_a_killed_swap_is_settled_and_a_finished_one_undone(lakepack, cloud, faults):
    lake = cloud.new_folder()
    folder = f"{lake}/data"
    files = {f"k=a b+é/f{number}.parquet": batch(number) for number in range(5)}
    for name, rows in files.items():
        cloud.put(f"{folder}/{name}", parquet_bytes(rows))

    def run(command, *args, **options):
        return lakepack(command, folder, *args, env=cloud.env, **options)

    def read(name):
        with cloud.files.open_input_stream(cloud.path(f"{folder}/{name}")) as file:
            return pq.ParquetFile(io.BytesIO(file.read())).read()

    faults.after("remove", "/data/").kill()
    run("optimize", faults=faults, expect=KILLED)
    streamed = [
        call for call in faults.calls if call.operation == "upload" and "/data/" in call.location
    ]
    assert not streamed, "the window would last as long as an upload"
    run("optimize")
    (merged,) = names(cloud, folder)
    assert_same_rows(read(merged), list(files.values()))

    run("restore", "--version", 0, "--yes")
    assert run("vacuum", *NO_RETENTION)["file_count"] == 6
    assert {name: read(name) for name in names(cloud, folder)} == files
    assert {name.split("/")[0] for name in names(cloud, f"{lake}/.data.lakepack")} == {"journal"}
