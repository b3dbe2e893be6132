"""OAUTHBEARER tokens, from a file or by the client credentials grant of RFC 6749."""

import base64
import json
import time
from typing import NamedTuple
from urllib.error import HTTPError
from urllib.parse import quote_plus, urlencode
from urllib.request import Request, urlopen

from cercano_connectors.kafka.connection import Connection
from cercano_connectors.kafka.interface import DEADLINE, AccessError, LogError

_ASSUMED_LIFETIME = 60  # seconds, for a token that does not state its own
_MAX_REPLY_BYTES = 1 << 20


class Token(NamedTuple):
    text: str
    expiry: float  # seconds since 1970


def fetch_token(connection: Connection) -> Token:
    if connection.oauth_token_file:
        text = connection.oauth_token_file.read_text(encoding="utf-8").strip()
        return Token(text, time.time() + _ASSUMED_LIFETIME)
    try:
        with urlopen(_request(connection), timeout=DEADLINE) as response:
            reply = json.loads(response.read(_MAX_REPLY_BYTES))
        lifetime = float(reply.get("expires_in", _ASSUMED_LIFETIME))
        return Token(reply["access_token"], time.time() + lifetime)
    except (OSError, ValueError, KeyError) as error:
        is_refusal = isinstance(error, HTTPError) and error.code in (400, 401, 403)
        kind = AccessError if is_refusal else LogError
        raise kind(f"oauth_url gave no token: {error}") from error


def _request(connection: Connection) -> Request:
    form = {"grant_type": "client_credentials"}
    if connection.oauth_scope:
        form["scope"] = connection.oauth_scope
    login = (connection.sasl_username, connection.password())
    basic = base64.b64encode(":".join(quote_plus(part or "") for part in login).encode())
    request = Request(str(connection.oauth_url), urlencode(form).encode())
    request.add_unredirected_header("Authorization", f"Basic {basic.decode()}")
    return request
