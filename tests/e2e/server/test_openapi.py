"""schemathesis holds the server to its own OpenAPI document."""

import subprocess
import sys
from pathlib import Path

import jsonschema
import pytest

from support.program import TIMEOUT_SECONDS
from support.rows import assert_same_rows
from support.served_lake import BATCHES

# Every check is on. JSON Schema cannot say what a valid predicate, statement, column, time or
# combination of sizes is, so a request that fits the schema may still be refused with a reason.
SETTINGS = """
[checks.positive_data_acceptance]
expected-statuses = ["2xx", "400", "404", "409", "422"]

[parameters]
"path.catalog" = "lake"
"path.schema" = "sales"
"path.table" = "orders"
"""


def test_the_document_has_the_promised_routes_and_valid_schemas(still_server):
    document = still_server.get("/openapi.json", token=None).json
    table = "/v1/tables/{catalog}/{schema}/{table}"
    tails = {
        "get": ["", "/history", "/files", "/advice", "/metrics"],
        "post": ["/optimize", "/vacuum", "/rollback", "/restore", "/refresh"],
    }
    for method, names in tails.items():
        assert [name for name in names if method not in document["paths"][table + name]] == []
    names = [entry["operationId"] for path in document["paths"].values() for entry in path.values()]
    assert len(set(names)) == len(names)
    for schema in document["components"]["schemas"].values():
        jsonschema.Draft202012Validator.check_schema(schema)


@pytest.mark.slow
def test_schemathesis_passes(server, lake, tmp_path):
    (tmp_path / "schemathesis.toml").write_text(SETTINGS)
    run = subprocess.run(
        [
            Path(sys.executable).with_name("schemathesis"),
            *("run", f"{server.url}/openapi.json", "--checks", "all"),
            *("--header", f"Authorization: Bearer {server.token}"),
            *("--max-examples", "10", "--seed", "1", "--no-color"),
        ],
        cwd=tmp_path,
        env={"NO_PROXY": "*"},
        capture_output=True,
        text=True,
        timeout=TIMEOUT_SECONDS,
        check=False,
    )
    assert run.returncode == 0, run.stdout + run.stderr
    assert any(
        event["path"].endswith("/optimize") and event["status"] == 200
        for event in server.events("request")
    )
    assert_same_rows(lake.delta.read(version=2), BATCHES)
