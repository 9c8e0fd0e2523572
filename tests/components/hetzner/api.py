"""A stand-in for the Hetzner API."""

import json
from http.server import BaseHTTPRequestHandler
from urllib.parse import parse_qs, urlsplit

from tests.components.hetzner import k3s

PAGE_SIZE = 2


class Api(BaseHTTPRequestHandler):
    """A Hetzner project: short pages, and a rate limit on the second request."""

    def do_GET(self):
        url = urlsplit(self.path)
        kind, query = url.path.strip("/"), parse_qs(url.query)
        key, _, value = query["label_selector"][0].partition("=")
        found = [e for e in self.server.project[kind] if e["labels"].get(key, None) is not None]
        found = [each for each in found if not value or each["labels"][key] == value]
        page = int(query["page"][0])
        more = page * PAGE_SIZE < len(found)
        paging = {"page": page, "per_page": PAGE_SIZE, "next_page": page + 1 if more else None}
        shown = found[(page - 1) * PAGE_SIZE : page * PAGE_SIZE]
        if self.admitted():
            self.reply(200, {kind: shown, "meta": {"pagination": paging}})

    def do_DELETE(self):
        kind, number = self.path.strip("/").split("/")
        [doomed] = [each for each in self.server.project[kind] if each["id"] == int(number)]
        if doomed["name"] == "locked":
            self.refuse(423, "protected")
        elif self.admitted():
            self.server.project[kind].remove(doomed)
            self.reply(200, {"action": {"id": 1, "status": "running"}})

    def admitted(self):
        self.server.requests += 1
        if self.headers["Authorization"] != f"Bearer {k3s.API_TOKEN}":
            return self.refuse(401, "unauthorized")
        return self.server.requests != 2 or self.refuse(429, "rate_limit_exceeded")

    def refuse(self, status, code):
        self.reply(status, {"error": {"code": code, "message": code}})

    def reply(self, status, body):
        self.send_response(status)
        self.end_headers()
        self.wfile.write(json.dumps(body).encode())

    def log_message(self, *_):
        pass


def entries(first_id, *rows):
    attachment = {"ip": "10.0.0.9", "alias_ips": [], "mac_address": ""}
    return [
        {
            "id": first_id + index,
            "name": name,
            "labels": labels,
            "private_net": [{**attachment, "network": network}] if network else [],
        }
        for index, (name, labels, network) in enumerate(rows)
    ]
