import re
import tomllib
from dataclasses import fields
from pathlib import Path

import pytest

from cercano_connectors.cli import main
from cercano_connectors.config.configuration import GROUPS, Configuration
from cercano_connectors.config.reference import reference
from cercano_connectors.kafka import Connection

RUN = ["run", "--bootstrap", "127.0.0.1:1", "--name", "n"]


def test_the_manual_is_current():
    page = Path(__file__).parents[3] / "docs" / "settings.md"
    assert page.read_text() == reference(), f"python -m {reference.__module__} > docs/settings.md"


def test_no_two_groups_share_a_name():
    names = [field.name for group in GROUPS.values() for field in fields(group)]
    assert len(names) == len(set(names))


def test_the_example_of_the_manual_is_valid(tmp_path):
    example = re.search(r"```toml\n(.*?)```", reference(), re.DOTALL)[1]
    (file := tmp_path / "cercano.toml").write_text(example)
    configuration = Configuration.gather(file, {})
    assert configuration.given.keys() == tomllib.loads(example).keys()
    assert (configuration.settings.seed, configuration.settings.http) == (
        tmp_path / "seed.csv",
        "8080",
    )
    assert configuration.learning == {
        "frozen_classes": ("worn",),
        "class_thresholds": {"worn": 0.9},
    }


def test_flags_override_the_environment_which_overrides_the_file(tmp_path, monkeypatch):
    file = tmp_path / "cercano.toml"
    file.write_text('\ufeffname = "file"\nreview-budget = 0.5\nk = 3\nstart = 2030-01-31T08:00:00Z')
    for name, value in {
        "CONFIG": str(file),
        "NAME": "environment",
        "K": "5",
        "EXPLAIN": "true",
        "INPUT": "",
        "FROZEN_CLASSES": 'a,"b,c"',
        "CLASS_THRESHOLDS": "a=0.9, b=c=0.5",
        "SERVICE_HOST": "10.0.0.1",
        "METRICS_PORT_80_TCP": "tcp://10.0.0.1:80",
    }.items():
        monkeypatch.setenv(f"CERCANO_{name}", value)
    configuration = Configuration.gather(None, {"name": "flag"})
    settings = configuration.settings
    assert (settings.name, settings.review_budget, settings.explain) == ("flag", 0.5, True)
    assert (settings.input, settings.start) == (None, "2030-01-31 08:00:00+00:00")
    assert configuration.learning == {
        "k": 5,
        "frozen_classes": ("a", "b,c"),
        "class_thresholds": {"a": 0.9, "b=c": 0.5},
    }


@pytest.mark.parametrize(
    ("arguments", "message"),
    [
        (["run", "--name", "n"], "--bootstrap HOST:PORT"),
        (RUN[:3], "--name"),
        ([*RUN, "--bootstrap", "localhost"], "bootstrap must be HOST:PORT"),
        ([*RUN, "--bootstrap", "localhost:99999"], "bootstrap must be HOST:PORT"),
        ([*RUN, "--name", "a b"], "name may hold"),
        ([*RUN, "--start", "yesterday"], "start: 'yesterday'"),
        ([*RUN, "--http", "nowhere"], "http must be"),
        ([*RUN, "--review-budget", "2"], "review_budget must be from 0 to 1"),
        ([*RUN, "--commit-interval", "nan"], "commit_interval must be"),
        ([*RUN, "--threshold", "7"], "threshold must be"),
        ([*RUN, "--tls-ca", "absent.pem"], "tls_ca: there is no file absent.pem"),
        ([*RUN, "--sasl-mechanism", "PLAIN"], "needs sasl_username"),
        ([*RUN, "--sasl-mechanism", "OAUTHBEARER"], "oauth_url or oauth_token_file"),
        ([*RUN, "--sasl-password", "x"], "No such option"),
        ([*RUN, "--config", "absent.toml"], "absent.toml"),
    ],
)
def test_a_bad_flag_is_refused_by_name(arguments, message, capsys):
    assert main(arguments) != 0
    (line,) = capsys.readouterr().err.splitlines()
    assert message in line


@pytest.mark.parametrize(
    ("text", "message"),
    [
        ("treshold = 0.5", r"treshold in .* is not a setting; did you mean threshold\?"),
        ('capacity = "many"', "capacity in .*valid integer"),
        ('metric = "taxi"', "metric in .*'euclidean' or 'cosine'"),
        ("name = ", "is not valid TOML"),
    ],
)
def test_a_bad_file_is_refused_by_name(tmp_path, text, message):
    (file := tmp_path / "cercano.toml").write_text(text)
    with pytest.raises(ValueError, match=message):
        Configuration.gather(file, {})


def test_a_mistyped_variable_is_refused_without_its_value(monkeypatch):
    monkeypatch.setenv("CERCANO_SASL_PASWORD", "hunter2")
    with pytest.raises(ValueError, match=r"^CERCANO_SASL_PASWORD is not a setting; [^2]*$"):
        Configuration.gather(None, {})


def test_a_password_is_encrypted_by_default_and_never_printed():
    given = {"bootstrap": "a:1", "sasl_mechanism": "PLAIN", "sasl_username": "u"}
    given["sasl_password"] = "hunter2"
    assert Connection(**given).protocol == "SASL_SSL"
    assert Connection(**given, tls=False).protocol == "SASL_PLAINTEXT"
    assert "hunter2" not in repr(Connection(**given)) + repr(Configuration(given))
