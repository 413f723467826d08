from contextlib import ExitStack
from functools import partial
from http.server import SimpleHTTPRequestHandler, ThreadingHTTPServer
from threading import Thread

import pytest

from datasets_scripts.readers.download import Source, git_blob_sha1


@pytest.fixture
def serve_sources(monkeypatch):
    """Serves a folder from a loopback address, as a dataset's pinned sources, and lists the paths asked for."""
    asked = []

    class Handler(SimpleHTTPRequestHandler):
        def log_request(self, *_):
            asked.append(self.path)

    def serve(dataset, folder):
        server = servers.enter_context(ThreadingHTTPServer(("127.0.0.1", 0), partial(Handler, directory=folder)))
        Thread(target=server.serve_forever, args=(0.01,), daemon=True).start()
        servers.callback(server.shutdown)
        sources = [
            Source(f"http://127.0.0.1:{server.server_port}/{name}", git_blob_sha1((folder / name).read_bytes()))
            for name in (source.name for source in dataset.SOURCES)
        ]
        monkeypatch.setattr(dataset, "SOURCES", sources)
        monkeypatch.setenv("no_proxy", "127.0.0.1")
        return asked

    with ExitStack() as servers:
        yield serve
