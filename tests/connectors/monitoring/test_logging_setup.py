import json
import subprocess
import sys

PROGRAM = """
import logging, sys
from cercano_connectors.monitoring.logging_setup import start_logging
from cercano_connectors.config.settings import Settings
start_logging(Settings(name="pumps", log_format=sys.argv[1]))
logging.getLogger("kafka").info("chatter")
logging.getLogger("cercano_connectors.daemon").info("new class %s", "año\\n\\x1b[2J")
"""


def logged(log_format):
    command = [sys.executable, "-c", PROGRAM, log_format]
    (line,) = subprocess.run(command, capture_output=True, text=True).stderr.splitlines()
    return line


def test_a_text_event_is_one_harmless_line():
    assert logged("text").endswith(" info    new class año  [2J")


def test_a_json_event_keeps_its_message():
    event = json.loads(logged("json"))
    assert (event["level"], event["message"]) == ("info", "new class año\n\x1b[2J")
