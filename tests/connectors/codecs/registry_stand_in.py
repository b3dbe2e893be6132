"""The part of the Schema Registry's REST API that a serializer and Cercano use."""

import json
import threading
import uuid
from http.server import BaseHTTPRequestHandler, HTTPServer
from urllib.parse import parse_qsl, unquote, urlsplit


class RegistryStandIn(HTTPServer):
    def __init__(self):
        super().__init__(("127.0.0.1", 0), _Handler)
        self.url = f"http://127.0.0.1:{self.server_port}"
        self.schemas = {}  # by the path that gets each
        self.look_ups = 0
        self.failure = None  # a status and a body, given to every request
        self.without_guids = None  # a status and a body, given by a registry that lacks the route
        self.authorization = None  # the header to insist on
        threading.Thread(target=self.serve_forever, args=[0.01], daemon=True).start()

    def register(self, subject, schema):
        number = len(self.schemas) + 1
        entry = {key: value for key, value in schema.items() if value != "AVRO"}
        entry |= {"id": number, "guid": str(uuid.UUID(int=number)), "version": 1}
        _, context, bare = subject.split(":") if subject.startswith(":.") else ("", "", "")
        if context:
            entry["subject"] = subject
        for path in (f"ids/{number}{bare}", f"guids/{entry['guid']}"):
            self.schemas[f"/schemas/{path}"] = entry
        self.schemas[f"/subjects/{subject}/versions/1"] = entry
        return entry

    def find(self, target):
        """An id outside the default context is found only with its subject."""
        path, query = unquote(urlsplit(target).path), dict(parse_qsl(urlsplit(target).query))
        entry = self.schemas.get(path + query.get("subject", "")) or self.schemas.get(path)
        if entry and entry.get("schemaType") == "PROTOBUF" and query.get("format") != "serialized":
            return entry | {"schema": 'syntax = "proto3";'}
        return entry

    def stop(self):
        self.shutdown()
        self.server_close()


class _Handler(BaseHTTPRequestHandler):
    def do_GET(self):
        registry = self.server
        registry.look_ups += 1
        if registry.failure:
            self.reply(*registry.failure)
        elif self.headers["Authorization"] != registry.authorization:
            self.reply(401, {"error_code": 401, "message": "Unauthorized"})
        elif registry.without_guids and self.path.startswith("/schemas/guids/"):
            self.reply(*registry.without_guids)
        elif schema := registry.find(self.path):
            self.reply(200, schema)
        else:
            self.reply(404, {"error_code": 40403, "message": "Schema not found"})

    def do_POST(self):
        schema = json.loads(self.rfile.read(int(self.headers["Content-Length"])))
        subject = unquote(urlsplit(self.path).path.split("/")[2])
        self.reply(200, self.server.register(subject, schema))

    def reply(self, status, body):
        data = json.dumps(body).encode()
        self.send_response(status)
        self.send_header("Content-Type", "application/vnd.schemaregistry.v1+json")
        self.send_header("Content-Length", str(len(data)))
        self.end_headers()
        self.wfile.write(data)

    def log_message(self, *_):
        pass
