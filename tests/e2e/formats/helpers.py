"""A folder of files, as refresh and describe see it."""

import io
from pathlib import Path

from support import folders


class Dataset:
    def __init__(self, lakepack, folder, files):
        self.lakepack, self.folder = lakepack, folder
        folder.mkdir()
        for name, content in files.items():
            (folder / name).write_bytes(content.encode() if isinstance(content, str) else content)
        with folders.unchanged(folder):
            refreshed = lakepack("refresh", folder)
        described = lakepack("describe", folder)
        assert all(refreshed[key] == described[key] for key in ("schema", "row_count"))
        self.rows = described["row_count"]
        self.types = [(column["name"], column["type"]) for column in described["schema"]]
        self.reasons = {
            Path(file["location"]).name: file["reason"] for file in refreshed["skipped"]
        }

    def matching(self, where):
        listed = self.lakepack("files", self.folder, "--where", where, json=False).stdout
        return sorted(Path(line).stem for line in listed.splitlines())


def written_by(write):
    """The bytes that `write(file)` gives."""
    file = io.BytesIO()
    write(file)
    return file.getvalue()
