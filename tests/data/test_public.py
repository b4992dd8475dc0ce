"""Downloads, against a local server that fails in each way before it works."""

import hashlib
import io
import json
import threading
import zipfile
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer

import huggingface_hub
import pandas as pd
import pytest

from toxaudit.data import public
from toxaudit.data.behaviour_cases import built_in_cases
from toxaudit.errors import UserError

COMMIT = "a" * 40
PARQUET = pd.DataFrame({"comment_text": ["one", "two"], "target": [0, 1], "muslim": [None, 0.8]}).to_parquet()
PARTS = [f"data/{split}-0.parquet" for split in ("test", "train", "validation")]


def archive():
    content = io.BytesIO()
    with zipfile.ZipFile(content, "w") as file:
        file.writestr("repo/annotations_metadata.csv", "file_id,label\n1_1,hate\n1_2,noHate\n")
        file.writestr("repo/all_files/1_1.txt", "first\n")
        file.writestr("repo/all_files/1_2.txt", "NA")
    return content.getvalue()


class Host(BaseHTTPRequestHandler):
    fault = None

    def do_GET(self):
        if "/api/" in self.path:
            tree = [{"type": "file", "path": path, "size": len(PARQUET), "oid": COMMIT} for path in PARTS]
            info = {"id": "x/y", "sha": COMMIT, "siblings": [{"rfilename": path} for path in PARTS]}
            return self.reply(200, json.dumps(tree if "/tree/" in self.path else info).encode())
        content = {"zip": archive(), "csv": built_in_cases().to_csv().encode(), "parquet": PARQUET}[
            self.path.split(".")[-1]
        ]
        if self.fault == "404":
            return self.reply(404, b"")
        if self.fault == "nothing":
            return self.reply(200, b"")
        return self.reply(200, content, len(content) // 2 if self.fault == "half" else None)

    do_HEAD = do_GET

    def reply(self, status, content, sent=None):
        self.send_response(status)
        self.send_header("Content-Length", str(len(content)))
        self.send_header("ETag", hashlib.sha1(content).hexdigest())
        self.send_header("X-Repo-Commit", COMMIT)
        self.end_headers()
        if self.command == "GET":
            self.wfile.write(content[:sent])

    def log_message(self, *_):
        pass


@pytest.fixture
def host(home, monkeypatch):
    server = ThreadingHTTPServer(("127.0.0.1", 0), Host)
    threading.Thread(target=server.serve_forever, daemon=True).start()
    address = f"http://127.0.0.1:{server.server_port}"
    monkeypatch.setattr(public, "STORMFRONT_ARCHIVE", f"{address}/a.zip")
    monkeypatch.setattr(public, "HATECHECK_CASES", f"{address}/a.csv")
    download = huggingface_hub.snapshot_download
    monkeypatch.setattr(huggingface_hub, "snapshot_download", lambda *a, **k: download(*a, **k, endpoint=address))
    monkeypatch.setattr("time.sleep", lambda _: None)  # the libraries wait between their own retries
    yield server
    server.shutdown()


@pytest.mark.parametrize(("name", "rows"), [("stormfront", 2), ("jigsaw", 6), ("hatecheck", len(built_in_cases()))])
def test_each_failure_is_named_and_the_next_try_works(host, tmp_path, monkeypatch, name, rows):
    messages = set()
    for fault in ("404", "nothing", "half"):
        monkeypatch.setattr(Host, "fault", fault)
        with pytest.raises(UserError, match=f"Could not download {name}") as error:
            public.public_table(name)
        messages.add(str(error.value))
        assert not list(tmp_path.glob("cache/*"))
    assert len(messages) == 3 and any("404" in message for message in messages)
    monkeypatch.setattr(Host, "fault", None)
    assert len(public.public_table(name)) == rows
    monkeypatch.setattr(Host, "fault", "404")
    assert len(public.public_table(name)) == rows
