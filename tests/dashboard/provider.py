"""A local OpenID Connect provider that signs in one fixed address."""

import json
import threading
import time
from contextlib import contextmanager
from http.server import BaseHTTPRequestHandler, ThreadingHTTPServer
from urllib.parse import parse_qsl, urlencode, urlsplit

from joserfc import jwt
from joserfc.jwk import RSAKey


class Provider(BaseHTTPRequestHandler):
    def do_GET(self):
        url, issuer = urlsplit(self.path), self.server.issuer
        if url.path == "/authorize":
            asked = dict(parse_qsl(url.query))
            self.send_response(302)
            self.send_header(
                "Location", f"{asked['redirect_uri']}?{urlencode({'code': asked['nonce'], 'state': asked['state']})}"
            )
            self.end_headers()
        elif url.path == "/keys":
            self.reply({"keys": [self.server.key.as_dict(private=False)]})
        else:
            endpoints = {"authorization_endpoint": "/authorize", "token_endpoint": "/token", "jwks_uri": "/keys"}
            self.reply({"issuer": issuer} | {name: issuer + path for name, path in endpoints.items()})

    def do_POST(self):
        asked, now = dict(parse_qsl(self.rfile.read(int(self.headers["Content-Length"])).decode())), int(time.time())
        claims = {"iss": self.server.issuer, "aud": "id", "sub": "1", "iat": now, "exp": now + 600}
        claims |= {"nonce": asked["code"], "email": self.server.email, "email_verified": True}
        token = jwt.encode({"alg": "RS256", "kid": "1"}, claims, self.server.key)
        self.reply({"access_token": "x", "token_type": "Bearer", "id_token": token})

    def reply(self, content):
        self.send_response(200)
        self.send_header("Content-Type", "application/json")
        self.end_headers()
        self.wfile.write(json.dumps(content).encode())

    def log_message(self, *_):
        pass


@contextmanager
def provider_for(email):
    with ThreadingHTTPServer(("127.0.0.1", 0), Provider) as server:
        server.email, server.key = email, RSAKey.generate_key(2048, {"kid": "1"})
        server.issuer = f"http://127.0.0.1:{server.server_port}"
        threading.Thread(target=server.serve_forever, daemon=True).start()
        try:
            yield server.issuer
        finally:
            server.shutdown()
