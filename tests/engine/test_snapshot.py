import struct

import numpy as np
import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano import Learner, snapshot
from cercano.snapshot import ModelFormatError
from tests.engine.streams import clouds


def stored(turn):
    stream = clouds(1510, turn=turn)
    learner = stream.learner()
    learner.process(stream.x)
    return learner.to_bytes()


@pytest.fixture(scope="module", params=[0, 5], ids=["resting", "moving"])
def model(request):
    return stored(request.param)


def test_a_file_is_replaced_whole(tmp_path, model):
    path = tmp_path / "model"
    path.write_text("the one before")
    Learner.from_bytes(model).save(path)
    assert Learner.load(path).to_bytes() == model
    assert list(tmp_path.iterdir()) == [path]


def test_a_newer_format_is_refused_by_name(model):
    newer = snapshot.MAGIC + struct.pack("<I", 3) + model[len(snapshot.MAGIC) + 4 :]
    with pytest.raises(ModelFormatError, match="format 3, newer"):
        Learner.from_bytes(newer)


@settings(max_examples=100, derandomize=True, deadline=None)
@given(place=st.floats(0, 1, exclude_max=True), flip=st.integers(1, 255), cut=st.booleans())
def test_damaged_bytes_are_refused(model, place, flip, cut):
    at = int(place * len(model))
    damaged = model[:at] + (b"" if cut else bytes([model[at] ^ flip]) + model[at + 1 :])
    with pytest.raises(ModelFormatError):
        Learner.from_bytes(damaged)


def spoiled(tree):
    """Each copy of a tree in which one part is absent or wrong."""
    yield from (None, "text", -1, [])
    if isinstance(tree, np.ndarray):
        yield from (tree[:-1], tree[..., :-1], tree.ravel(), tree.astype(np.int8))
        yield np.full_like(tree, np.nan if tree.dtype.kind == "f" else 100)
    if isinstance(tree, dict):
        for key, part in tree.items():
            yield {other: tree[other] for other in tree if other != key}
            yield from (tree | {key: variant} for variant in spoiled(part))


@pytest.mark.filterwarnings("ignore::RuntimeWarning")
def test_nonsense_under_a_good_checksum_is_refused_or_harmless(model):
    with snapshot.opened(model) as state:
        variants = [variant for variant in spoiled(state) if isinstance(variant, dict)]
    rows, refused = clouds(100).x, 0
    for variant in variants:
        try:
            learner = Learner.from_bytes(snapshot.pack(variant))
        except ModelFormatError:
            refused += 1
        else:
            assert len(learner.process(rows)) == len(rows)
    assert refused > 0.75 * len(variants)
