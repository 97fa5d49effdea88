"""Commands that run the service and the demonstration."""

import os
import tempfile
from pathlib import Path
from typing import Annotated

import typer
from typer import Option

from vrquery.cli import options as o
from vrquery.cli.output import note, print_json, say
from vrquery.cli.searching import print_result
from vrquery.ports import GRPC_PORT, WEB_PORT

app = typer.Typer()

DEMO_QUERY = "CD3+ CD4+ FOXP3+ CD8-"


@app.command()
def serve(
    port: Annotated[
        int, Option(min=0, max=65535, help="For gRPC; 0 picks a free one.")
    ] = GRPC_PORT,
    host: Annotated[
        str, Option(help="Any address but loopback needs VRQUERY_TOKEN and TLS.")
    ] = "127.0.0.1",
    web: Annotated[bool, Option("--web", help="Also serve the search page.")] = False,
    web_port: Annotated[int, Option(min=0, max=65535, help="For the page.")] = WEB_PORT,
    web_host: Annotated[
        list[str] | None, Option(help="A name that browsers use for this machine. Repeatable.")
    ] = None,
    tls_cert: Annotated[Path | None, Option(help="The certificate chain, in PEM.")] = None,
    tls_key: Annotated[Path | None, Option(help="Its private key, in PEM.")] = None,
    max_calls: Annotated[int, Option(min=1, help="Calls at once; more are refused.")] = 64,
    max_upload_mb: Annotated[int, Option(min=1, help="The largest upload.")] = 20_480,
    catalog: o.CatalogPath = None,
) -> None:
    """Serve the catalog over gRPC. It is read-only unless VRQUERY_WRITE_TOKEN is set."""
    import logging

    os.environ.setdefault("GRPC_VERBOSITY", "NONE")
    from vrquery_server.access import Access
    from vrquery_server.calls import log
    from vrquery_server.server import Server

    access = Access(
        host=host,
        token=os.environ.get("VRQUERY_TOKEN", "").strip(),
        write_token=os.environ.get("VRQUERY_WRITE_TOKEN", "").strip(),
        certificate=tls_cert,
        key=tls_key,
        web_hosts=tuple(web_host or ()),
        concurrent_calls=max_calls,
        upload_bytes=max_upload_mb * 2**20,
    )
    log.addHandler(logging.StreamHandler())
    log.setLevel(logging.INFO)
    server = Server(o.local_catalog(catalog), port, access, web_port if web else None)
    server.warm_up()
    page = f", and the page at {server.web.url}" if server.web else ""
    server.run_until_signalled(lambda: note(f"Serving gRPC at {server.address}{page}"))


@app.command()
def demo(
    catalog: Annotated[
        Path | None, Option(help="Keep the simulated datasets here. Default: a temporary folder.")
    ] = None,
    replace: o.Replace = False,
    as_json: o.AsJson = False,
) -> None:
    """Index simulated blood from four platforms, and search it."""
    from vrquery.demo import simulated_datasets

    with tempfile.TemporaryDirectory() as scratch:
        local = o.local_catalog(catalog or Path(scratch))
        names = []
        for name, samples in simulated_datasets():
            note(f"Indexing {name}...")
            names.append(local.add(samples, name=name, replace=replace).name)
        result = local.search(DEMO_QUERY, datasets=names, best=0)
    if as_json:
        return print_json(result)
    say("All of this data is simulated.\n")
    print_result(result)
    kept = f"--catalog {catalog}" if catalog else "--catalog demo"
    first = "" if catalog else f"  vrquery demo {kept}\n"
    return say(
        f"\nTry next:\n{first}  vrquery search '[B cell]' {kept}\n  vrquery serve --web {kept}"
    )
