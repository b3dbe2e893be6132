"""OAUTHBEARER tokens, from a file or by the client credentials grant of RFC 6749."""

import ssl
import time
from typing import NamedTuple
from urllib.parse import quote_plus

import msgspec

from cercano_connectors.kafka.connection import Connection
from cercano_connectors.kafka.interface import DEADLINE, AccessError, LogError

_ASSUMED_LIFETIME = 60  # seconds, for a token that does not state its own


class Token(NamedTuple):
    text: str
    expiry: float  # seconds since 1970


class _Grant(msgspec.Struct):
    access_token: str
    expires_in: float = _ASSUMED_LIFETIME


def fetch_token(connection: Connection) -> Token:
    if connection.oauth_token_file:
        text = connection.oauth_token_file.read_text(encoding="utf-8").strip()
        return Token(text, time.time() + _ASSUMED_LIFETIME)
    import httpx2

    form = {"grant_type": "client_credentials"}
    if connection.oauth_scope:
        form["scope"] = connection.oauth_scope
    login = quote_plus(connection.sasl_username or ""), quote_plus(connection.password() or "")
    try:
        response = httpx2.post(
            str(connection.oauth_url),
            data=form,
            auth=login,
            timeout=DEADLINE,
            verify=ssl.create_default_context(),
        )
        if response.is_success:
            # Some endpoints give the lifetime as text.
            grant = msgspec.json.decode(response.content, type=_Grant, strict=False)
            return Token(grant.access_token, time.time() + grant.expires_in)
    except (httpx2.HTTPError, httpx2.InvalidURL, ValueError) as error:
        raise LogError(f"oauth_url gave no token: {error}") from error
    kind = AccessError if response.status_code in (400, 401, 403) else LogError
    raise kind(f"oauth_url gave no token: HTTP status {response.status_code}")
