"""A Hub on loopback, with just the calls that the real client makes to push and to load."""

import base64
import hashlib
import json
import re
import threading
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import pytest
from huggingface_hub import ModelCard

TOKEN = "hf_loopback"


class Hub(ThreadingHTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.files, self.private, self.blobs, self.commits, self.refuses_commits = {}, {}, {}, [], False
        self.environment = {
            "HF_ENDPOINT": self.url,
            "HF_TOKEN": TOKEN,
            "HF_HUB_DISABLE_XET": "1",
            "HF_HUB_OFFLINE": "0",
            "HF_HUB_ETAG_TIMEOUT": "10",
        }


def card_errors(card):
    ids = {result.dataset_type for result in ModelCard(card).data.eval_results or ()}
    return [f"dataset.type {id_!r} fails to match" for id_ in ids if not re.fullmatch(r"[\w./-]+", id_, re.ASCII)]


class Handler(BaseHTTPRequestHandler):
    def log_message(self, *unused):
        pass

    def send(self, content, status=200, **headers):
        body = content if isinstance(content, bytes) else json.dumps(content).encode()
        self.send_response(status)
        for name, value in {"Content_Length": len(body), **headers}.items():
            self.send_header(name.replace("_", "-"), str(value))
        self.end_headers()
        if self.command != "HEAD":
            self.wfile.write(body)

    def body(self):
        return self.rfile.read(int(self.headers["Content-Length"]))

    def do_PUT(self):
        self.server.blobs[self.path.rpartition("/")[2]] = self.body()
        self.send({})

    def do_POST(self):
        hub, body, path = self.server, self.body(), self.path.partition("?")[0]
        if self.headers["Authorization"] != f"Bearer {TOKEN}":
            return self.send({"error": "Invalid credentials"}, 401)
        if path.endswith("/commit/main"):
            return self.commit("/".join(path.split("/")[3:5]), map(json.loads, body.splitlines()))
        asked = json.loads(body)
        if path == "/api/repos/create":
            repo = f"{asked['organization']}/{asked['name']}"
            status = 409 if repo in hub.files else 200
            hub.files.setdefault(repo, {})
            hub.private.setdefault(repo, bool(asked.get("private")) or asked.get("visibility") == "private")
            self.send({"url": f"{hub.url}/{repo}"}, status)
        elif path.endswith("/preupload/main"):
            modes = {x["path"]: "lfs" if x["path"].endswith(".safetensors") else "regular" for x in asked["files"]}
            self.send({"files": [{"path": x, "uploadMode": mode, "shouldIgnore": False} for x, mode in modes.items()]})
        elif path.endswith("/objects/batch"):
            objects = [x | {"actions": {"upload": {"href": f"{hub.url}/blobs/{x['oid']}"}}} for x in asked["objects"]]
            self.send({"objects": objects})
        elif path == "/api/validate-yaml":
            errors = card_errors(asked["content"])
            self.send({"errors": [{"message": error} for error in errors]}, 400 if errors else 200)
        else:
            self.send({})

    def commit(self, repo, lines):
        hub = self.server
        if hub.refuses_commits:
            return self.send({"error": "Storage is full"}, 400)
        for key, value in ((line["key"], line["value"]) for line in lines):
            if key == "deletedFile":
                del hub.files[repo][value["path"]]
            elif key != "header":
                content = base64.b64decode(value["content"]) if key == "file" else hub.blobs[value["oid"]]
                hub.files[repo][value["path"]] = content
        hub.commits.append(repo)
        self.send({"commitUrl": f"{hub.url}/{repo}/commit/{self.revision()}", "commitOid": self.revision()})

    def revision(self):
        return f"{len(self.server.commits):040x}"

    def do_GET(self):
        match = re.match(r"(/api/models)?/([^/]+/[^/?]+)(?:/(\w+)/[^/?]+/?([^?]*))?", self.path)
        files = self.server.files.get(match[2]) if match else None
        if files is None:
            self.send({}, 404, X_Error_Code="RepoNotFound")
        elif match[1] and match[3] != "tree":
            info = {"id": match[2], "sha": self.revision(), "private": self.server.private[match[2]]}
            self.send(info | {"siblings": [{"rfilename": name} for name in files]})
        elif match[1] and not match[4]:
            self.send([{"type": "file", "path": name, "size": len(x), "oid": "0" * 40} for name, x in files.items()])
        elif match[4] in files:
            content = files[match[4]]
            self.send(content, X_Repo_Commit=self.revision(), ETag=hashlib.sha256(content).hexdigest())
        else:
            self.send({}, 404, X_Error_Code="EntryNotFound", X_Repo_Commit=self.revision())

    do_HEAD = do_GET


@pytest.fixture
def hub():
    with Hub() as server:
        threading.Thread(target=server.serve_forever, args=(0.05,), daemon=True).start()
        yield server
        server.shutdown()


@pytest.fixture
def logged_in(hub, monkeypatch):
    """Points this process's client at the loopback Hub."""
    monkeypatch.setattr("huggingface_hub.constants.ENDPOINT", hub.url)
    files = hub.url + "/{repo_id}/resolve/{revision}/{filename}"
    monkeypatch.setattr("huggingface_hub.constants.HUGGINGFACE_CO_URL_TEMPLATE", files)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_OFFLINE", False)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_ETAG_TIMEOUT", 10)
    monkeypatch.setattr("huggingface_hub.constants.HF_HUB_DISABLE_XET", True)
    monkeypatch.setenv("HF_TOKEN", TOKEN)
    return hub
