"""A real broker for tests and benchmarks, and a way to cut the wire to it."""

import base64
import json
import os
import selectors
import signal
import socket
import subprocess
import threading
import time
from contextlib import ExitStack, contextmanager, suppress
from pathlib import Path

DEPLOY = Path(__file__).parent.parent / "deploy" / "kafka"


def free_port():
    with socket.create_server(("127.0.0.1", 0)) as server:
        return server.getsockname()[1]


def wait_for(condition, seconds=60, what="the condition", pause=0.05):
    """The first true value of `condition()`."""
    deadline = time.monotonic() + seconds
    while not (value := condition()):
        assert time.monotonic() < deadline, f"{what} was not met in {seconds} s"
        time.sleep(pause)
    return value


def unsigned_token():
    """The kind that a broker with no validator of its own accepts."""
    parts = {"alg": "none"}, {"sub": "admin", "iat": time.time() - 5, "exp": time.time() + 600}
    return "".join(
        base64.urlsafe_b64encode(json.dumps(x).encode()).decode().rstrip("=") + "." for x in parts
    )


class Broker:
    """With `behind`, the broker tells its clients to come through that port."""

    def __init__(self, folder, *arguments, port=None, behind=None):
        self.folder, self.port = Path(folder), port or free_port()
        self.address = f"127.0.0.1:{behind or self.port}"
        self.arguments, self.first_port = list(arguments), self.port
        if behind:
            inner = f"INNER://127.0.0.1:{free_port()}"
            for setting in (
                f"listeners=PLAINTEXT://127.0.0.1:{self.port},{inner},CONTROLLER://@CONTROLLER@",
                f"advertised.listeners=PLAINTEXT://{self.address},{inner}",
                "listener.security.protocol.map=PLAINTEXT:PLAINTEXT,INNER:PLAINTEXT,"
                "CONTROLLER:PLAINTEXT",
                "inter.broker.listener.name=INNER",
            ):
                self.arguments += ["--set", setting]

    def start(self):
        return self.launch().await_listening()

    def launch(self):
        self.folder.mkdir(parents=True, exist_ok=True)
        output = self.folder / "output"
        with output.open("w") as file:
            self.process = subprocess.Popen(
                [DEPLOY / "broker", str(self.first_port), "--data", self.folder, *self.arguments],
                stdout=file,
                stderr=file,
                start_new_session=True,
            )
        return self

    def await_listening(self):
        output = self.folder / "output"
        wait_for(lambda: "is listening" in output.read_text() or self.process.poll(), 280)
        assert self.process.poll() is None, output.read_text()
        return self

    def signal(self, number):
        with suppress(ProcessLookupError):
            os.killpg(self.process.pid, number)

    def kill(self):
        self.signal(signal.SIGKILL)
        self.process.wait()
        wait_for(lambda: not _is_listening(self.port))

    def stop(self):
        """As in a rolling restart: it hands its partitions over first."""
        self.process.terminate()
        self.process.wait(120)

    def __enter__(self):
        return self.start()

    def __exit__(self, *_):
        self.kill()


@contextmanager
def cluster(folder, count=3):
    """Brokers with Kafka's stock settings, in the order of their ids."""
    # Below the ports that the system hands out, so that none is taken while its broker is down.
    first = next(
        port
        for port in range(20_000 + os.getpid() % 1000 * 10, 32_000, 10)
        if not any(map(_is_listening, range(port, port + 2 * count)))
    )
    with ExitStack() as stack:
        brokers = []
        for node in range(1, count + 1):
            arguments = "--brokers", str(count), "--node", str(node)
            broker = Broker(folder / f"broker-{node}", *arguments, port=first + node - 1)
            broker.first_port = first
            stack.callback(broker.launch().kill)
            brokers.append(broker)
        yield [broker.await_listening() for broker in brokers]


def _is_listening(port):
    with socket.socket() as probe:
        return probe.connect_ex(("127.0.0.1", port)) == 0


class Wire:
    """Forwards `port` to `target`. While it is cut, every connection is dropped."""

    def __init__(self, port, target):
        self.is_cut = self._is_closed = False
        self._target = target
        self._server = socket.create_server(("127.0.0.1", port))
        threading.Thread(target=self._accept, daemon=True).start()

    def _accept(self):
        with suppress(OSError):
            while True:
                client, _ = self._server.accept()
                threading.Thread(target=self._forward, args=[client], daemon=True).start()

    def _forward(self, client):
        with (
            suppress(OSError),
            client,
            socket.create_connection(("127.0.0.1", self._target)) as broker,
            selectors.DefaultSelector() as selector,
        ):
            for source, sink in ((client, broker), (broker, client)):
                source.setsockopt(socket.IPPROTO_TCP, socket.TCP_NODELAY, 1)
                selector.register(source, selectors.EVENT_READ, sink)
            while not (self.is_cut or self._is_closed):
                for key, _ in selector.select(0.2):
                    if self.is_cut or not (data := key.fileobj.recv(1 << 20)):
                        return
                    key.data.sendall(data)

    def close(self):
        self._is_closed = True
        with suppress(OSError):
            self._server.shutdown(socket.SHUT_RDWR)
        self._server.close()
