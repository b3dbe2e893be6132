"""Cercano works once installed outside the checkout, from a wheel and from a git URL alike.

To need no network, each fresh environment borrows the dependencies of this one.
"""

import csv
import json
import shutil
import subprocess
import sys
import sysconfig
import venv
from contextlib import closing
from pathlib import Path

import pytest
from kafka import KafkaConsumer, KafkaProducer

from cercano_connectors.kafka import Connection, connect
from tests.broker import wait_for

ROOT = Path(__file__).parents[1]
SOURCES = ["pyproject.toml", "README.md", "LICENSE", ".gitignore", "engine", "connectors"]
SEED = "temp,label\n1,fine\n2,fine\n3,fine\n7,worn\n8,worn\n9,worn\n"


def run(*command, cwd):
    done = subprocess.run(command, cwd=cwd, capture_output=True, text=True)
    assert done.returncode == 0, done.stdout + done.stderr
    return done.stdout


def install(requirement, folder):
    """Returns the new environment's site-packages."""
    venv.create(folder, symlinks=True)
    [packages] = folder.glob("lib/*/site-packages")
    # A folder named in a .pth file does not bring its own .pth files, such as the checkout's.
    (packages / "borrowed.pth").write_text(sysconfig.get_path("purelib"))
    offline = ["--no-index", "--no-deps", "--no-build-isolation", "--no-cache-dir"]
    pip = [folder / "bin/python", "-m", "pip"]
    run(*pip, "install", *offline, "--ignore-installed", "--no-compile", requirement, cwd=folder)
    return packages


def shipped(*folders):
    return {
        path.relative_to(folder): path.read_bytes()
        for folder in folders
        for package in ("cercano", "cercano_connectors")
        for path in (folder / package).rglob("*")
        if path.is_file() and "__pycache__" not in path.parts
    }


@pytest.fixture(scope="module")
def source(tmp_path_factory):
    """The working tree's sources as a repository of their own, uncommitted changes included."""
    folder = tmp_path_factory.mktemp("source")
    for name in SOURCES:
        (shutil.copytree if (ROOT / name).is_dir() else shutil.copy)(ROOT / name, folder / name)
    git = ["git", "-c", "user.name=test", "-c", "user.email=test@example.invalid"]
    for arguments in (["init"], ["add", "."], ["commit", "--no-gpg-sign", "-m", "Sources"]):
        run(*git, *arguments, cwd=folder)
    return folder


@pytest.fixture(scope="module")
def from_git(source, tmp_path_factory):
    return install(f"git+{source.as_uri()}", tmp_path_factory.mktemp("from-git"))


@pytest.fixture(scope="module")
def cercano(source, from_git):
    # Numba's cache goes by the content of a source file, so the checkout's saves compiling again.
    for cached in (source / "engine").rglob("*.nb[ic]"):
        copy = from_git / cached.relative_to(source / "engine")
        copy.parent.mkdir(exist_ok=True)
        shutil.copy(cached, copy)
    programs = from_git.parents[2] / "bin"
    found = run(programs / "python", "-c", "import cercano; print(cercano.__file__)", cwd=programs)
    assert Path(found.strip()).is_relative_to(from_git)
    return programs / "cercano"


def test_a_wheel_and_a_git_url_install_the_same_complete_files(source, from_git, tmp_path):
    run(sys.executable, "-m", "hatchling", "build", "-t", "wheel", "-d", tmp_path, cwd=source)
    from_wheel = install(next(tmp_path.glob("*.whl")), tmp_path / "from-wheel")
    expected = shipped(source / "engine", source / "connectors")
    assert shipped(from_wheel) == shipped(from_git) == expected
    assert run(tmp_path / "from-wheel/bin/cercano", "--version", cwd=tmp_path).startswith("cercano")


def test_demo(cercano, tmp_path):
    assert "frozen" in run(cercano, "demo", "--seconds", "1", cwd=tmp_path).lower()


def test_label(cercano, tmp_path):
    (tmp_path / "seed.csv").write_text(SEED)
    (tmp_path / "stream.csv").write_text("temp\n8.5\n1.5\n")
    answers = run(cercano, "label", "--seed", "seed.csv", "stream.csv", cwd=tmp_path)
    assert [row["label"] for row in csv.DictReader(answers.splitlines())] == ["worn", "fine"]


def test_run(cercano, tmp_path, bootstrap, name):
    (tmp_path / "seed.csv").write_text(SEED)
    with closing(connect(Connection(bootstrap=bootstrap))) as log:
        for topic in (name, f"{name}.labels"):
            log.create(topic, 1, {})
    with closing(KafkaProducer(bootstrap_servers=bootstrap)) as producer:
        producer.send(name, b'{"temp": 8.5}').get(30)
    flags = ["--bootstrap", bootstrap, "--name", name, "--input", name, "--seed", "seed.csv"]
    reading = {"auto_offset_reset": "earliest", "isolation_level": "read_committed"}
    with (
        subprocess.Popen([cercano, "run", *flags], cwd=tmp_path) as daemon,
        closing(KafkaConsumer(f"{name}.labels", bootstrap_servers=bootstrap, **reading)) as labels,
    ):
        try:
            [[answer]] = wait_for(lambda: labels.poll(200), what="an answer").values()
        finally:
            daemon.terminate()
    assert json.loads(answer.value)["label"] == "worn"
    assert daemon.returncode == 0
