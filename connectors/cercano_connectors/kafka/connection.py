"""Where the cluster is and how to be let in: one set of settings for both clients."""

import re
import ssl
from collections.abc import Mapping
from dataclasses import dataclass, field
from pathlib import Path
from typing import Literal

from cercano.options import option
from cercano_connectors.credentials import reveal, secret

_ADDRESSES = re.compile(r"[^\s,/]+:\d{1,5}(,[^\s,/]+:\d{1,5})*")
_RESERVED = ("group.", "transactional.id", "acks", "request.required.acks")


@dataclass(frozen=True, kw_only=True)
class Connection:
    bootstrap: str | None = option(None, "Brokers as HOST:PORT, with commas between them.")
    client: Literal["confluent-kafka", "kafka-python"] | None = option(
        None, "The Kafka client. By default confluent-kafka, if it is installed."
    )
    tls: bool | None = option(
        None, "Encrypt the connection. By default, on with any TLS or SASL setting."
    )
    tls_ca: Path | None = option(
        None, "The certificates to trust, as PEM. By default, the system's."
    )
    tls_cert: Path | None = option(None, "A certificate for mutual TLS, as PEM.")
    tls_key: Path | None = option(None, "That certificate's private key, as PEM.")
    tls_key_password: str | None = secret("The private key's password.")
    tls_key_password_file: Path | None = option(None, "A file that holds the key's password.")
    sasl_mechanism: Literal["PLAIN", "SCRAM-SHA-256", "SCRAM-SHA-512", "OAUTHBEARER"] | None = (
        option(None, "How to log in.")
    )
    sasl_username: str | None = option(None, "The user, or the OAuth client's id.")
    sasl_password: str | None = secret("The user's password, or the OAuth client's secret.")
    sasl_password_file: Path | None = option(None, "A file that holds that password or secret.")
    oauth_url: str | None = option(None, "The endpoint that gives OAUTHBEARER tokens.")
    oauth_scope: str | None = option(None, "The scope to ask that endpoint for.")
    oauth_token_file: Path | None = option(
        None, "A file in which something else keeps a fresh OAUTHBEARER token."
    )
    oauth_extensions: Mapping[str, str] = field(
        default_factory=dict,
        metadata={"help": "SASL extensions to send with the token, such as logicalCluster."},
    )
    client_properties: Mapping[str, str] = field(
        default_factory=dict,
        repr=False,  # some are secrets
        metadata={
            "help": "Further properties for the client, by its own names, such as client.rack. "
            "Those on which exactly once rests cannot be changed."
        },
    )

    def __post_init__(self) -> None:
        if not self.bootstrap:
            raise ValueError("give the broker's address with --bootstrap HOST:PORT")
        if not _ADDRESSES.fullmatch(self.bootstrap) or any(
            int(address.rpartition(":")[2]) > 65535 for address in self.addresses
        ):
            raise ValueError(f"bootstrap must be HOST:PORT, not {self.bootstrap!r}")
        for name, value in vars(self).items():
            if isinstance(value, Path) and not value.is_file():
                raise ValueError(f"{name}: there is no file {value}")
        for message, is_made in self._mistakes().items():
            if is_made:
                raise ValueError(message)

    def _mistakes(self) -> dict[str, object]:
        has_login = self.sasl_username and (self.sasl_password or self.sasl_password_file)
        is_oauth = self.sasl_mechanism == "OAUTHBEARER"
        return {
            "tls_cert and tls_key go together": bool(self.tls_cert) != bool(self.tls_key),
            "tls_ca and tls_cert need tls": self.tls is False and (self.tls_ca or self.tls_cert),
            "sasl_username needs sasl_mechanism": self.sasl_username and not self.sasl_mechanism,
            "sasl_mechanism OAUTHBEARER goes with oauth_url or oauth_token_file": (
                is_oauth != bool(self.oauth_url or self.oauth_token_file)
            ),
            "oauth_extensions need sasl_mechanism OAUTHBEARER": (
                self.oauth_extensions and not is_oauth
            ),
            "client_properties cannot set a group, a transactional id or acks": any(
                name.replace("_", ".").startswith(_RESERVED) for name in self.client_properties
            ),
            "oauth_url must start with https:// or http://": (
                self.oauth_url and not self.oauth_url.startswith(("https://", "http://"))
            ),
            "sasl_mechanism needs sasl_username, and CERCANO_SASL_PASSWORD or sasl_password_file": (
                self.sasl_mechanism and not (has_login or self.oauth_token_file)
            ),
        }

    @property
    def addresses(self) -> list[str]:
        return str(self.bootstrap).split(",")

    @property
    def is_encrypted(self) -> bool:
        if self.tls is None:
            return bool(self.tls_ca or self.tls_cert or self.sasl_mechanism)
        return self.tls

    @property
    def protocol(self) -> str:
        """Kafka's `security.protocol`."""
        transport = "SSL" if self.is_encrypted else "PLAINTEXT"
        return f"SASL_{transport}" if self.sasl_mechanism else transport

    def tls_context(self) -> ssl.SSLContext:
        try:
            context = ssl.create_default_context(cafile=self.tls_ca)
            if self.tls_cert:
                # Given no password at all, OpenSSL would ask for one on the terminal.
                context.load_cert_chain(self.tls_cert, self.tls_key, self.key_password() or "")
        except ssl.SSLError as error:
            raise ValueError(
                f"the TLS files must be PEM, with the right tls_key_password: {error}"
            ) from None
        return context

    def password(self) -> str | None:
        return reveal(self.sasl_password, self.sasl_password_file)

    def key_password(self) -> str | None:
        return reveal(self.tls_key_password, self.tls_key_password_file)
