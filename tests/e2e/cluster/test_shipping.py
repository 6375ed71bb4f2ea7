"""What Spark's executors are sent, and which binary they run."""

import sys
import tarfile

import pytest

from lakepack import UsageError
from lakepack._cluster import Executors, pack, share_out, without_catalogs
from lakepack._executor import Worker, version_of
from lakepack._tables import Settings
from lakepack.spark import optimize
from support.program import BINARY

pytestmark = pytest.mark.slow


@pytest.fixture
def installed(tmp_path):
    """The binary of a package that is laid out as the wheel is."""
    bundle = tmp_path / "site" / "lakepack" / "_native"
    (bundle / "bin").mkdir(parents=True)
    (bundle / "lib").mkdir()
    (bundle.parent / "__init__.py").touch()
    (bundle / "lib" / "libzstd.so.1").touch()
    (bundle / "bin" / "lakepack").symlink_to(BINARY)
    return bundle / "bin" / "lakepack"


def test_a_wheels_libraries_are_shipped_with_its_binary(installed):
    with tarfile.open(pack(installed)) as archive:
        assert archive.getnames() == ["bin/lakepack", "lib", "lib/libzstd.so.1"]
        assert archive.extractfile("bin/lakepack").read() == BINARY.read_bytes()


def test_an_executor_runs_its_own_binary_only_at_the_drivers_version(
    installed, tmp_path, monkeypatch
):
    shipped = tmp_path / "archive" / "bin" / "lakepack"
    shipped.parent.mkdir(parents=True)
    shipped.touch()
    monkeypatch.setattr("pyspark.SparkFiles.get", lambda name: tmp_path / name)
    monkeypatch.syspath_prepend(tmp_path / "site")
    monkeypatch.delitem(sys.modules, "lakepack")

    assert Worker(version_of(BINARY), "archive", [], None, {}).find_binary() == str(installed)
    assert Worker("lakepack 0.0.0\n", "archive", [], None, {}).find_binary() == str(shipped)


def test_a_catalogs_own_credentials_stay_on_the_driver():
    catalog = {"type": "rest", "uri": "https://catalog", "token": "t0ken", "s3.region": "here"}
    sent = without_catalogs(Settings({"prod": catalog}), "s3://lake/orders")
    assert sorted(sent.variables().values()) == ["here", "s3://lake/orders", "warehouse"]


def test_a_password_is_no_argument_on_an_executor(monkeypatch):
    monkeypatch.setenv("LAKEPACK_BINARY", str(BINARY))
    uri = "postgresql://me:hunter2@db/lake"
    plan = {"plan": {"catalog": None}, "location": "/lake/orders"}
    worker = Executors(None, plan, {"catalog": uri}, Settings(), use_catalog=True).worker
    (flag,) = worker.flags
    assert worker.variables == {flag.removeprefix("--catalog=env:"): uri}


def test_the_catalogs_name_in_a_plan_tells_nothing_of_its_password():
    uris = [f"postgresql://me:{word}@db/lake?sslpassword={word}" for word in ("one", "two")]
    assert len({Settings()._add_catalog({"uri": uri}) for uri in uris}) == 1


def test_a_wrong_batch_size_is_a_usage_error():
    with pytest.raises(UsageError, match="batch_size"):
        optimize(None, "orders", batch_size=0)


@pytest.mark.parametrize(
    ("megabytes", "expected"),
    [([1] * 10, [3, 3, 2, 2]), ([1, 1], [1, 1]), ([700] * 9, [2, 2, 1, 1, 1, 1, 1])],
)
def test_tasks_fill_the_cores_and_a_retry_loses_little(megabytes, expected):
    tasks = [{"task": n, "work": {"input_bytes": size << 20}} for n, size in enumerate(megabytes)]
    counts = [len(share.splitlines()) for share in share_out(tasks, cores=4)]
    assert counts == expected
