"""Each way to install. All build from a copy of the project, which is gone before anything runs."""

import os
import re
import shutil
import subprocess
import sys
import zipfile
from pathlib import Path
from types import SimpleNamespace

import deltalake
import pyarrow as pa
import pytest

from support.catalogs import SCHEMA, batches
from support.certificates import certificate_for, serving
from support.program import PROJECT
from support.proxy import FaultProxy
from support.rows import assert_same_rows
from support.servers import CACHE, left_out, need_programs

pytestmark = pytest.mark.slow

WHEELS = CACHE / "wheels"
OPTIMIZE = "import lakepack, sys; lakepack.optimize(sys.argv[1])"
NOT_SOURCE = shutil.ignore_patterns(".*", "build-*", "dist", "__pycache__", "tests")


def run(*command, expect=0, env=None, **options):
    own = {k: v for k, v in os.environ.items() if not k.startswith(("LAKEPACK_", "PYTHON", "MAKE"))}
    finished = subprocess.run(
        [str(word) for word in command],
        env=own | (env or {}),
        stdout=subprocess.PIPE,
        stderr=subprocess.STDOUT,
        text=True,
        check=False,
        **options,
    )
    assert finished.returncode == expect, finished.stdout
    return finished.stdout


def copy_project(to):
    def ignored(folder, names):
        return {"build", *NOT_SOURCE(folder, names)} if folder == str(PROJECT) else {"__pycache__"}

    shutil.copytree(str(PROJECT), to, ignore=ignored)
    shutil.copy(PROJECT / ".gitignore", to)
    return to


def building_in(scratch):
    """With the flags and the relative paths of `scripts/build checked`, every object is cached."""
    need_programs("ccache")
    if not WHEELS.is_dir():
        left_out("the build backend", "package_tests")
    return {
        "TMPDIR": str(scratch),
        "LAKEPACK_WERROR": "ON",
        "CMAKE_C_COMPILER_LAUNCHER": "ccache",
        "CCACHE_BASEDIR": str(scratch),
        "CCACHE_NOHASHDIR": "1",
        "SKBUILD_BUILD_DIR": "build-wheel",
        "PIP_NO_INDEX": "1",
        "PIP_NO_CACHE_DIR": "1",
        "PIP_FIND_LINKS": str(WHEELS),
    }


def pip_install(venv, requirement, **options):
    run(sys.executable, "-m", "venv", "--without-pip", venv)
    pip = [sys.executable, "-m", "pip", "--python", venv / "bin" / "python"]
    return run(*pip, "install", requirement, **options)


@pytest.fixture(scope="module")
def built(tmp_path_factory):
    """What `make package` and `make install` leave."""
    need_programs("dpkg-shlibdeps")
    scratch, kept = tmp_path_factory.mktemp("scratch"), tmp_path_factory.mktemp("kept")
    project, env = copy_project(scratch / "project"), building_in(scratch)
    run("make", "package", cwd=project, env=env)
    run("make", "install", "PREFIX=/opt/lake pack", f"DESTDIR={kept}/staged", cwd=project, env=env)
    dist = Path(shutil.move(project / "dist", kept))
    shutil.rmtree(scratch)
    (wheel,), (deb,) = dist.glob("*.whl"), dist.glob("*.deb")
    pip_install(kept / "venv", wheel)
    run("dpkg-deb", "--extract", deb, kept / "root")
    return SimpleNamespace(
        wheel=wheel, deb=deb, venv=kept / "venv", root=kept / "root", staged=kept / "staged"
    )


@pytest.fixture
def assert_compacts(new_table, tmp_path):
    def check(*command):
        table = new_table("delta").create(SCHEMA)
        table.add_files(batches(6))
        run(*command, table.path, cwd=tmp_path, env={"HOME": str(tmp_path)})
        assert len(table.files()) == 1
        assert_same_rows(table.read(), batches(6))

    return check


def assert_pip_gave_both(venv, assert_compacts):
    assert_compacts(venv / "bin" / "lakepack", "optimize")
    assert_compacts(venv / "bin" / "python", "-c", OPTIMIZE)


def test_the_wheel(built, assert_compacts):
    assert_pip_gave_both(built.venv, assert_compacts)
    command = built.venv / "bin" / "lakepack"
    version = run(command, "--version", env={"LAKEPACK_BINARY": str(command)}, timeout=60)
    assert built.wheel.name.startswith(f"lakepack-{version.split()[2]}-py3-none-manylinux_")
    run(command, "optimise", expect=2)


@pytest.mark.parametrize("requirement", [".", "git+file://{project}"])
def test_an_install_from_source(tmp_path, assert_compacts, requirement):
    project = copy_project(tmp_path / "scratch" / "project")
    identity = ["-c", "user.name=test", "-c", "user.email=test@localhost"]
    for step in (["init"], ["add", "."], [*identity, "commit", "--no-gpg-sign", "-m", "Copy"]):
        run("git", *step, cwd=project)
    env = building_in(project.parent)
    pip_install(tmp_path / "venv", requirement.format(project=project), cwd=project, env=env)
    shutil.rmtree(project.parent)
    assert_pip_gave_both(tmp_path / "venv", assert_compacts)


def test_a_source_install_names_the_missing_debian_packages(tmp_path):
    project, modules = copy_project(tmp_path / "project"), tmp_path / "modules"
    modules.mkdir()
    for folder in run("pkg-config", "--variable=pc_path", "pkg-config").strip().split(":"):
        for module in Path(folder).glob("*.pc"):
            if module.stem not in ("yajl", "libdeflate"):
                shutil.copy(module, modules)
    env = building_in(tmp_path) | {"PKG_CONFIG_LIBDIR": str(modules), "PKG_CONFIG_PATH": ""}
    said = pip_install(tmp_path / "venv", project, env=env, expect=1)
    assert "apt-get install libdeflate-dev libyajl-dev\n" in said


def test_the_wheel_has_types_and_a_notice_for_each_library(built):
    names = zipfile.ZipFile(built.wheel).namelist()
    assert "lakepack/py.typed" in names and any(n.endswith("/licenses/LICENSE") for n in names)
    listed = zipfile.ZipFile(built.wheel).read("lakepack/_native/licenses/README").decode()
    packages = re.findall(r"^(\S+): ", listed, re.M)
    assert all(f"lakepack/_native/licenses/{package}/copyright" in names for package in packages)
    native = run("dpkg", "--print-architecture").strip()
    owned = run("dpkg", "--listfiles", *(f"{package}:{native}" for package in packages)).split()
    libraries = {Path(name).name for name in names if "/_native/lib/" in name}
    assert "libcurl.so.4" in libraries and libraries <= {Path(path).name for path in owned}


@pytest.mark.parametrize(
    "authorities", ["etc/pki/tls/certs/ca-bundle.crt", "etc/ssl/ca-bundle.pem", "named.pem"]
)
def test_the_wheel_on_another_distribution(built, s3, tmp_path, authorities):
    """A root folder with nothing but the C library and, where Red Hat or SUSE has it, a CA file."""
    if subprocess.run(["unshare", "--map-root-user", "true"], check=False).returncode != 0:
        left_out("support for user namespaces")
    root = tmp_path / "root"
    (bundle,) = built.venv.glob("lib/*/site-packages/lakepack/_native")
    shutil.copytree(bundle, root / "bundle")
    outside = re.findall(r"(/\S+) \(", run("ldd", root / "bundle/bin/lakepack"))
    outside = [path for path in outside if not path.startswith(str(root))]
    assert set(outside) <= set(run("dpkg", "--listfiles", "libc6").split())
    for path in outside:
        (root / path[1:]).parent.mkdir(parents=True, exist_ok=True)
        shutil.copy(path, root / path[1:])
    (root / "proc" / "self").mkdir(parents=True)
    (root / "proc" / "self" / "exe").symlink_to("/bundle/bin/lakepack")  # whence $ORIGIN
    (root / authorities).parent.mkdir(parents=True, exist_ok=True)
    certificate = certificate_for("127.0.0.1", root / authorities)

    location = f"s3://{s3.new_bucket()}/orders"
    for rows in batches(2):
        deltalake.write_deltalake(location, rows, mode="append", storage_options=s3.env)
    with FaultProxy(s3.endpoint, serving(certificate)) as secure:
        env = {"AWS_ENDPOINT_URL": secure.url, "AWS_CA_BUNDLE": ""}
        env["SSL_CERT_FILE"] = "/named.pem" if authorities == "named.pem" else ""
        inside = ["unshare", "--map-root-user", f"--root={root}", "/bundle/bin/lakepack"]
        run(*inside, "optimize", location, "--all", "--commit-safety=conditional", env=env)
    table = deltalake.DeltaTable(location, storage_options=s3.env)
    assert len(table.file_uris()) == 1
    assert_same_rows(pa.table(table.scan()), batches(2))


def test_the_deb(built, assert_compacts):
    assert_compacts(built.root / "usr/bin/lakepack", "optimize")
    for path in (
        "man/man1/lakepack.1.gz",
        "bash-completion/completions/lakepack",
        "zsh/vendor-completions/_lakepack",
        "fish/vendor_completions.d/lakepack.fish",
        "doc/lakepack/copyright",
    ):
        assert (built.root / "usr/share" / path).stat().st_size > 0
    listing = run("dpkg-deb", "--contents", built.deb).splitlines()
    assert {line.split()[1] for line in listing} == {"root/root"}


def test_the_deb_depends_on_what_its_binary_loads(built):
    depends = run("dpkg-deb", "--field", built.deb, "Depends").strip()
    packages = [entry.split()[0] for entry in depends.split(", ")]
    provided = {Path(path).name for path in run("dpkg", "--listfiles", *packages).split()}
    dynamic = run("objdump", "--private-headers", built.root / "usr/bin/lakepack")
    needed = set(re.findall(r"NEEDED +(\S+)", dynamic))
    assert "libcurl.so.4" in needed and needed <= provided and "ca-certificates" in packages
    assert not re.search("R(UN)?PATH", dynamic)
    run("dpkg-checkbuilddeps", "-I", "-d", depends, os.devnull)  # the versions are met here


def test_the_unit_is_valid_and_hardened(built, tmp_path):
    need_programs("systemd-analyze")
    text = (built.root / "usr/lib/systemd/system/lakepack.service").read_text()
    unit = tmp_path / "lakepack.service"
    unit.write_text(text.replace('"/usr/bin/', f'"{built.root}/usr/bin/'))
    assert "lakepack" not in run("systemd-analyze", "verify", "--man=no", unit)
    run("systemd-analyze", "security", "--offline=yes", "--threshold=20", unit)

    (tmp_path / "config.yaml").write_text(
        f"catalog: {{a: {{type: warehouse, warehouse: {tmp_path}}}}}"
    )
    start = re.search("^ExecStart=(.*)", unit.read_text(), re.M)[1]
    start = start.replace("/etc/lakepack", str(tmp_path))
    assert "settings are valid" in run(
        "sh", "-c", f"{start} --dry-run", env={"HOME": str(tmp_path)}
    )


def test_make_install_honours_prefix_and_destdir(built, assert_compacts):
    prefix = built.staged / "opt" / "lake pack"
    assert all(prefix in path.parents for path in built.staged.rglob("*") if path.is_file())
    assert_compacts(prefix / "bin" / "lakepack", "optimize")
    unit = (prefix / "lib/systemd/system/lakepack.service").read_text()
    assert 'ExecStart="/opt/lake pack/bin/lakepack" serve' in unit
    assert (prefix / "share/man/man1/lakepack.1").is_file()
