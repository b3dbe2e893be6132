"""After the rehearsal, daemons that follow drift wait for no compiler."""

import multiprocessing
import sys
from concurrent.futures import ProcessPoolExecutor

from numba.core.dispatcher import Dispatcher

from cercano_connectors.daemon.runtime.rehearsal import rehearse
from tests.connectors.daemon.world import World, as_samples, blobs


def loaded_kernels():
    return {
        f"{name}.{kernel.__name__}{signature}"
        for name, module in list(sys.modules.items())
        for kernel in (vars(module).values() if name.startswith("cercano") else ())
        if isinstance(kernel, Dispatcher)
        for signature in kernel.signatures
    }


def kernels_left_for_later():
    rehearse()
    rehearsed, world = loaded_kernels(), World(2)
    world.start()
    world.start()
    for part in blobs(6000)[0], blobs(3000, drift=6)[0]:
        for start in range(0, len(part), 500):
            world.feed(as_samples(part[start : start + 500]))
            world.settle()
    world.write("n.feedback", [{"source": "0:0:0", "label": "a"}])
    world.settle()
    stats = world.model.learner.stats()
    assert rehearsed and stats.drift_events and stats.taught
    return loaded_kernels() - rehearsed


def test_the_rehearsal_meets_every_loop_of_a_drifting_stream():
    with ProcessPoolExecutor(1, multiprocessing.get_context("spawn")) as new_process:
        assert new_process.submit(kernels_left_for_later).result() == set()
