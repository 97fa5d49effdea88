import json
import logging
import re
import subprocess
import sys
import threading
import time
from concurrent.futures import ThreadPoolExecutor
from itertools import pairwise

import grpc
import pytest
from grpc_health.v1 import health_pb2, health_pb2_grpc

from conftest import WRITE_TOKEN
from support import ROOT, files_in, program
from vrquery import Catalog, Client
from vrquery.compute import checkpoint
from vrquery.demo import simulate
from vrquery.errors import ServerError
from vrquery.remote.v1 import query_pb2
from vrquery.remote.v1 import service_pb2 as pb
from vrquery.remote.v1.service_pb2_grpc import VrqueryServiceStub
from vrquery_server.access import Access
from vrquery_server.server import Server

TOKEN = "a-token-for-reading"
CELLS = simulate("mass", 200, seed=0)
Code = grpc.StatusCode


def stub_for(server):
    return VrqueryServiceStub(
        grpc.insecure_channel(server.address, [("grpc.enable_http_proxy", 0)])
    )


def code_of(call):
    with pytest.raises(grpc.RpcError) as failure:
        list(call())
    return failure.value.code()


def wait_for(condition):
    deadline = time.monotonic() + 10
    while not condition():
        assert time.monotonic() < deadline
        time.sleep(0.01)


class HeldCatalog(Catalog):
    """A real catalog whose searches wait, as a long one would, until they are released."""

    def __init__(self, path):
        super().__init__(path)
        self.release, self.running = threading.Event(), 0

    def search_many(self, *arguments, **options):
        self.running += 1
        try:
            while not self.release.wait(0.01):
                checkpoint()
            return super().search_many(*arguments, **options)
        finally:
            self.running -= 1


@pytest.fixture(scope="module")
def tls(tmp_path_factory):
    folder = tmp_path_factory.mktemp("tls")
    words = "req -x509 -newkey rsa:2048 -nodes -subj /CN=test"
    words += " -addext subjectAltName=IP:127.0.0.1 -keyout key -out cert"
    subprocess.run(
        [program("openssl"), *words.split()], cwd=folder, check=True, capture_output=True
    )
    return {"certificate": folder / "cert", "key": folder / "key"}


def test_grpcurl_needs_only_reflection(blood, blood_server):
    def grpcurl(method, request, code=0):
        words = [
            program("grpcurl"),
            "-plaintext",
            "-d",
            json.dumps(request),
            blood_server.address,
            method,
        ]
        done = subprocess.run(words, capture_output=True, text=True)
        assert bool(done.returncode) == bool(code), done.stderr
        return done.stderr if code else json.loads(done.stdout)

    assert grpcurl("grpc.health.v1.Health/Check", {}) == {"status": "SERVING"}
    found = grpcurl(
        "vrquery.v1.VrqueryService/Search", {"queries": [{"text": "CD19+"}], "datasets": ["flow"]}
    )
    assert int(found["datasets"][0]["matches"]) == blood.search("CD19+", datasets="flow").matches
    refusal = grpcurl(
        "vrquery.v1.VrqueryService/Search", {"queries": [{"text": "CD3+1 S10B+4"}]}, code=1
    )
    assert re.search(r'InvalidArgument.*"start": 6.*"S100B"', refusal, re.DOTALL)


FOREIGN_CLIENT = """
import sys, array, grpc
from vrquery.v1 import query_pb2 as q, service_pb2 as s, service_pb2_grpc as g
stub = g.VrqueryServiceStub(grpc.insecure_channel(sys.argv[1]))
label = q.Label(terms=[q.Term(marker="cd3", level="+"), q.Term(marker="CD8a", level="-")])
batches = stub.StreamCells(s.StreamCellsRequest(query=q.QueryInput(label=label)))
print(sum(sum(c.data) for batch in batches for c in batch.columns if c.name == "match"))
assert "vrquery.catalog" not in sys.modules
"""


def test_stubs_made_from_the_protos_alone(tmp_path, blood, blood_server):
    protos = sorted((ROOT / "protos").rglob("*.proto"))
    outputs = [f"-I{ROOT / 'protos'}", "--python_out=.", "--grpc_python_out=."]
    subprocess.run(
        [sys.executable, "-m", "grpc_tools.protoc", *outputs, *protos], cwd=tmp_path, check=True
    )
    (tmp_path / "vrquery" / "__init__.py").touch()
    printed = subprocess.check_output(
        [sys.executable, "-c", FOREIGN_CLIENT, blood_server.address], cwd=tmp_path
    )
    assert int(printed) == blood.search("CD3+ CD8-").matches
    for fresh in tmp_path.rglob("*_pb2.py"):
        kept = ROOT / "vrquery" / "remote" / "v1" / fresh.name
        descriptors = [
            re.search(r"AddSerializedFile\((.*)\)", one.read_text())[1] for one in (fresh, kept)
        ]
        assert descriptors[0] == descriptors[1], "run `make stubs`"


def test_every_field_and_method_is_documented():
    for proto in (ROOT / "protos").rglob("*.proto"):
        lines = [line.strip() for line in proto.read_text().splitlines()]
        for above, line in pairwise(lines):
            assert above.startswith("//") or not re.search(r"= \d+;|^rpc ", line), line


def test_parse_paging_and_status_codes(blood_server):
    stub = stub_for(blood_server)
    parsed = stub.Parse(pb.ParseRequest(query={"text": "cd279+3 Xy1+0"}))
    assert (parsed.text, parsed.scale, [t.known for t in parsed.terms]) == (
        "PD-1+3 Xy1+0",
        "absolute",
        [True, False],
    )
    first = stub.ListDatasets(pb.ListDatasetsRequest(page_size=3))
    last = stub.ListDatasets(pb.ListDatasetsRequest(page_token=first.next_page_token))
    assert ([one.name for one in last.datasets], last.next_page_token) == (["mass"], "")
    page = stub.ListLabels(pb.ListLabelsRequest(page_size=1))
    assert (
        stub.ListLabels(pb.ListLabelsRequest(page_token=page.next_page_token)).labels[0].name
        == "T cell"
    )
    assert (
        code_of(lambda: stub.Search(pb.SearchRequest(queries=[{"text": "CD3+"}], datasets=["x"])))
        == Code.NOT_FOUND
    )
    for query in (
        {},
        {"text": "é" * 19_000},
        {"label": {"terms": [{"marker": "CD3", "score": float("inf")}]}},
    ):
        request = pb.SearchRequest(queries=[query_pb2.QueryInput(**query)])
        assert code_of(lambda request=request: stub.Search(request)) == Code.INVALID_ARGUMENT


@pytest.mark.parametrize(
    ("settings", "cause"),
    [
        ({"host": "0.0.0.0"}, "needs a token"),
        ({"host": "::", "token": TOKEN}, "and TLS"),
        ({"token": "short"}, "at least 16"),
        ({"token": TOKEN, "write_token": TOKEN}, "must differ"),
    ],
)
def test_unsafe_settings_are_refused(settings, cause):
    with pytest.raises(ServerError, match=cause):
        Access(**settings)


def test_a_server_is_read_only_by_default(blood_server):
    with pytest.raises(ServerError, match="PERMISSION_DENIED: It is read-only"):
        Client(blood_server.address, token=WRITE_TOKEN).add(CELLS, name="a")


def test_tokens_over_tls(catalog, tls, caplog):
    caplog.set_level(logging.INFO, "vrquery.server")
    with Server(catalog, 0, Access(token=TOKEN, write_token=WRITE_TOKEN, **tls)) as server:

        def client(token):
            return Client(server.address, token=token, ca_file=tls["certificate"])

        stages = []
        client(WRITE_TOKEN).add(CELLS, name="a", progress=lambda stage, *_: stages.append(stage))
        assert list(dict.fromkeys(stages)) == ["Uploading", "Reading", "Indexing", "Calibrating"]
        assert client(TOKEN).search("CD3+") == catalog.search("CD3+")
        with pytest.raises(ServerError, match="PERMISSION_DENIED"):
            client(TOKEN).add(CELLS, name="b")
        for token in (None, TOKEN[:-1]):
            with pytest.raises(ServerError, match="UNAUTHENTICATED"):
                client(token).datasets()
        with pytest.raises(ServerError, match="No vrquery server"):
            Client(server.address, token=TOKEN).datasets()
    statuses = sorted(json.loads(message)["status"] for message in caplog.messages)
    assert statuses == ["OK", "OK", "PERMISSION_DENIED", "UNAUTHENTICATED", "UNAUTHENTICATED"]
    assert TOKEN not in caplog.text


@pytest.mark.parametrize(
    ("options", "chunk", "code"),
    [
        ({}, {"name": "../out.csv"}, Code.INVALID_ARGUMENT),
        ({}, {"name": "..\\out.csv"}, Code.INVALID_ARGUMENT),
        ({}, {"name": "links.h5ad"}, Code.INVALID_ARGUMENT),
        ({"name": "../a"}, {}, Code.INVALID_ARGUMENT),
        ({"compensation": "spill.csv"}, {}, Code.INVALID_ARGUMENT),
        ({}, {"data": b"0" * 200_000}, Code.RESOURCE_EXHAUSTED),
    ],
    ids=range(6),
)
def test_bad_uploads_change_nothing(tmp_path, catalog, options, chunk, code):
    good = {"name": "a.csv", "data": CELLS.to_csv().encode()}
    requests = [
        pb.AddDatasetRequest(options={"name": "a"} | options),
        pb.AddDatasetRequest(chunk=good | chunk),
    ]
    with Server(catalog, 0, Access(write_token=WRITE_TOKEN, upload_bytes=100_000)) as server:
        before, metadata = files_in(tmp_path), [("authorization", f"Bearer {WRITE_TOKEN}")]
        assert (
            code_of(lambda: stub_for(server).AddDataset(iter(requests), metadata=metadata)) == code
        )
    assert files_in(tmp_path) == before


def test_a_deadline_stops_the_work(blood):
    held = HeldCatalog(blood.path)
    with Server(held, 0) as server:
        with pytest.raises(ServerError, match="DEADLINE_EXCEEDED"):
            Client(server.address, timeout=0.3).search("CD3+")
        wait_for(lambda: held.running == 0)


def test_a_cancelled_add_publishes_nothing(catalog):
    def give_up(stage, done, total):
        if stage == "Indexing":
            raise KeyboardInterrupt

    many = {str(n): simulate("mass", 3000, seed=n) for n in range(40)}
    with (
        Server(catalog, 0, Access(write_token=WRITE_TOKEN)) as server,
        pytest.raises(KeyboardInterrupt),
    ):
        Client(server.address, token=WRITE_TOKEN).add(many, name="a", progress=give_up)
    wait_for(lambda: not list(catalog.path.rglob("*.parquet")))
    assert catalog.datasets() == []


def test_excess_calls_are_refused_and_stopping_drains(blood):
    held = HeldCatalog(blood.path)
    server = Server(held, 0, Access(concurrent_calls=1))
    health = health_pb2_grpc.HealthStub(grpc.insecure_channel(server.address))
    assert (
        health.Check(health_pb2.HealthCheckRequest()).status
        == health_pb2.HealthCheckResponse.SERVING
    )
    time.sleep(0.1)  # its slot is freed just after the reply
    with ThreadPoolExecutor() as pool:
        running = pool.submit(Client(server.address).search, "CD3+")
        wait_for(lambda: held.running)
        with pytest.raises(ServerError, match="RESOURCE_EXHAUSTED"):
            Client(server.address).datasets()
        pool.submit(server.stop)
        time.sleep(0.1)
        held.release.set()
        assert running.result() == blood.search("CD3+")


def test_another_process_adds_while_clients_search(catalog, shell):
    catalog.add(CELLS, name="a")
    CELLS.to_parquet(shell.folder / "b.parquet")
    expected, seen = catalog.search("CD3+").matches, set()
    with (
        Server(catalog, 0) as server,
        Client(server.address) as client,
        ThreadPoolExecutor() as pool,
    ):
        writer = pool.submit(
            shell.run, "add", "b.parquet", "--name", "b", "--catalog", catalog.path
        )
        while not writer.done():
            seen.add(client.search("CD3+").matches)
        writer.result()
        assert seen | {client.search("CD3+").matches} == {expected, 2 * expected}
