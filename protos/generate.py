"""Regenerates the Python stubs in vrquery/remote/v1. Run it through `make stubs`."""

import tempfile
from pathlib import Path

from grpc_tools import protoc

PROTOS = Path(__file__).parent
TARGET = PROTOS.parent / "vrquery" / "remote" / "v1"

with tempfile.TemporaryDirectory() as scratch:
    common = ["protoc", f"-I{PROTOS}"]
    sources = sorted(map(str, PROTOS.glob("vrquery/v1/*.proto")))
    service = str(PROTOS / "vrquery/v1/service.proto")
    if protoc.main([*common, f"--python_out={scratch}", f"--pyi_out={scratch}", *sources]):
        raise SystemExit(1)
    protoc.main([*common, f"--grpc_python_out={scratch}", service])
    for stub in Path(scratch, "vrquery", "v1").iterdir():
        # The protocol's package is vrquery.v1, but the stubs live in vrquery.remote.v1.
        text = stub.read_text().replace("from vrquery.v1 import", "from vrquery.remote.v1 import")
        (TARGET / stub.name).write_text(text)
