"""A folder's bytes, to prove that nothing changed or to put everything back."""

from contextlib import contextmanager


def snapshot(folder):
    """Every file under `folder`, as {relative path: bytes}."""
    files = (path for path in folder.rglob("*") if path.is_file())
    return {str(path.relative_to(folder)): path.read_bytes() for path in files}


def restore(folder, saved):
    """Returns `folder` to a snapshot. Iceberg tables hold absolute paths, so cannot be copied."""
    now = snapshot(folder)
    for name in now.keys() - saved.keys():
        (folder / name).unlink()
    for name, content in saved.items():
        if now.get(name) != content:
            (folder / name).parent.mkdir(parents=True, exist_ok=True)
            (folder / name).write_bytes(content)


@contextmanager
def unchanged(folder):
    """Fails if the block adds, removes or alters any file under `folder`."""
    before = snapshot(folder)
    yield
    after = snapshot(folder)
    changed = sorted(n for n in before.keys() | after.keys() if before.get(n) != after.get(n))
    assert not changed, f"added, removed or altered under {folder}: {changed}"
