"""Reading the seed."""

import multiprocessing
from concurrent.futures import ProcessPoolExecutor

from cercano.learner import Learner
from cercano_connectors.config.configuration import Configuration


def read_seed(configuration: Configuration) -> Learner:
    from cercano_connectors.tables.seeds import open_learner

    settings = configuration.settings
    return open_learner(
        str(settings.seed), configuration.layout, configuration.learning, settings.sample
    )


def read_seed_apart(configuration: Configuration) -> Learner:
    """Read it in a child process, or the table libraries would hold 100 MB for good."""
    paths = configuration.settings.seed, configuration.settings.sample
    if not all(path.is_file() for path in paths if path):  # another process cannot open our pipes
        return read_seed(configuration)
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as pool:
        return Learner.from_bytes(pool.submit(_seed_bytes, configuration).result())


def _seed_bytes(configuration: Configuration) -> bytes:
    try:
        return read_seed(configuration).to_bytes()
    except ValueError as error:
        raise ValueError(str(error)) from None  # a subclass may fail to unpickle
