"""Delta deletion vectors for exactly the positions that a test chooses."""

import base64
import string

from pyroaring import BitMap64

MAGIC = (1681511377).to_bytes(4, "little")
PROPERTIES = {"delta.enableDeletionVectors": "true"}

_ALPHANUMERIC = string.digits + string.ascii_lowercase + string.ascii_uppercase
_BASE85 = (
    string.digits + string.ascii_uppercase + string.ascii_lowercase + "!#$%&()*+-;<=>?@^_`{|}~"
)
_TO_Z85 = str.maketrans(_BASE85, _ALPHANUMERIC + ".-:+=^!/*?&<>()[]{}@%$#")


def z85(data):
    return base64.b85encode(data, pad=True).decode().translate(_TO_Z85)


def delete_positions(table, positions_by_path):
    """Commits inline vectors for files that `register` added and that have none yet."""
    actions = []
    for path, positions in positions_by_path.items():
        bitmap = BitMap64(map(int, positions))
        data = MAGIC + bitmap.serialize()
        add = table.add_action(path)
        vector = {
            "storageType": "i",
            "pathOrInlineDv": z85(data),
            "sizeInBytes": len(data),
            "cardinality": len(bitmap),
        }
        removal = {
            "path": add["path"],
            "deletionTimestamp": add["modificationTime"],
            "dataChange": True,
        }
        actions += [{"remove": removal}, {"add": add | {"deletionVector": vector}}]
    table.commit(*actions)
