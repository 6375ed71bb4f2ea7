import subprocess
import sys

import pytest

from support.program import PROJECT


@pytest.mark.parametrize(
    ("includes", "complaint"),
    [
        ({"ops/a.c": "base/b.h", "orc/c.c": "avro/d.h"}, None),
        ({"base/a.c": "ops/b.h"}, "higher layer"),
        ({"base/a.c": "base/../ops/b.h"}, "must be spelt"),
        ({"misc/a.c": "base/b.h"}, "in no layer"),
        ({"orc/a.c": "avro/b.h", "avro/c.c": "text/d.h", "text/e.c": "orc/f.h"}, "cycle"),
        ({"base/a.h": "base/b.h", "base/b.h": "base/a.h"}, "cycle"),
    ],
)
def test_includes_go_down_the_layers(tmp_path, includes, complaint):
    for name, header in includes.items():
        (tmp_path / name).parent.mkdir(exist_ok=True)
        (tmp_path / name).write_text(f'#include "{header}"\n')
    command = [sys.executable, PROJECT / "scripts" / "check_layers.py", tmp_path]
    result = subprocess.run(command, capture_output=True, text=True, check=False)
    assert result.returncode == (1 if complaint else 0)
    assert (complaint or "keep to their layers") in result.stdout
