"""The short cuts against the plain reading, on generated and on mangled records."""

import base64
import json
import random
import resource
import subprocess
import sys

import numpy as np
from hypothesis import given, settings
from hypothesis import strategies as st

from cercano.columns import Column, Columns
from cercano.columns.vectors import element_names
from cercano_connectors.codecs import CAUSES, Decoder
from cercano_connectors.codecs.documents import as_object, plain_objects, unpack
from cercano_connectors.codecs.fields import Fields
from cercano_connectors.codecs.shapes import compile_shapes

quickly = settings(derandomize=True, deadline=None, max_examples=150, database=None)

NAMES = ["a", "b", "a.x", "a.y", "a.x.z", "id", "features", "features.0", "features.1", 'q"ñ']
LEVELS = ("3", "north", "true")
TYPICAL = {
    "number": st.floats(-1e9, 1e9) | st.integers(-(2**70), 2**70),
    "boolean": st.booleans(),
    "category": st.sampled_from([*LEVELS, 3, "east", " north", ""]),
}
ANYTHING = st.sampled_from([None, "", "no", 1e39, float("nan"), True, 1, [], [1, 2], {"x": 1}])


@st.composite
def schemas(draw):
    names = draw(st.lists(st.sampled_from(NAMES), min_size=1, max_size=3, unique=True))
    kinds = [draw(st.sampled_from(["number", "number", "boolean", "category"])) for _ in names]
    levels = [LEVELS if kind == "category" else () for kind in kinds]
    used = list(map(Column, names, kinds, levels))
    if draw(st.booleans()):
        at = draw(st.integers(0, len(used) - 1))
        used[at : at + 1] = map(Column, element_names(names[at], 2))
    return Columns(tuple(used))


def nest(flat):
    tree = {}
    for name, cell in flat.items():
        head, _, rest = name.partition(".")
        if not rest:
            tree[head] = cell
        elif isinstance(branch := tree.setdefault(head, {}), dict):
            branch[rest] = cell
    return {key: nest(own) if isinstance(own, dict) else own for key, own in tree.items()}


@st.composite
def samples_of(draw, columns):
    """One or two forms of a sample in one object, with stray fields."""
    sample = {}
    for form in draw(st.lists(st.sampled_from("fnvp"), min_size=1, max_size=2)):
        flat = {column.name: draw(TYPICAL[column.kind]) for column in columns.used}
        floats = np.full(len(flat), draw(st.floats(width=32)), "<f4").tobytes()
        vector = list(flat.values()) if form == "v" else base64.b64encode(floats).decode()
        for name, places in columns.vectors.items():
            pair = [flat.pop(element) for element in columns.names[places]]
            packed = base64.b64encode(np.array(pair, "<f4")).decode()
            flat[name] = draw(st.sampled_from([pair, packed]))
        sample |= {"f": flat, "n": nest(flat)}.get(form, {"features": vector})
    return sample | draw(st.dictionaries(st.sampled_from(NAMES), ANYTHING, max_size=1))


def outcomes(decoder, values):
    """Everything that a batch tells of each of its records."""
    samples = decoder.samples(values)
    told = [[samples.dead.get(record), samples.arrays.get(record)] for record in range(len(values))]
    for row, record in enumerate(samples.records):
        told[record].append((samples.indices[row], samples.ids[row], samples.raw[row].tobytes()))
    for bad in samples.invalid:
        told[bad.record].append(bad[1:])
    return told


@settings(quickly, max_examples=400)
@given(st.data())
def test_a_short_cut_takes_only_what_the_plain_reading_reads_alike(data):
    fields = Fields(data.draw(schemas()), False, data.draw(st.sampled_from(["id", "a.y"])), None)
    sample = data.draw(samples_of(fields.columns))
    for shape in compile_shapes(fields):
        for document in (sample, json.dumps(sample).encode()):
            try:
                row, identity = shape(document)
            except ValueError:
                continue
            np.testing.assert_array_equal(np.frombuffer(row), np.frombuffer(fields.row(sample)))
            assert identity == fields.identity(sample)


def test_each_usual_form_has_its_short_cut():
    fields = Fields(Columns((Column("a.x"), Column("a.y"))), False, "id", None)
    forms = [
        b'{"a.x": 1, "a.y": 1}',
        b'{"a": {"x": 1, "y": 1}}',
        b'{"features": [1, 1]}',
        b'{"features": "AACAPwAAgD8="}',
    ]
    for shape, form in zip(compile_shapes(fields), forms, strict=True):
        assert shape(form) == (np.ones(2).tobytes(), None)


@quickly
@given(st.data())
def test_a_record_gives_the_same_alone_as_among_others(data):
    columns, allow_missing = data.draw(schemas()), data.draw(st.booleans())
    sample = samples_of(columns)
    texts = (sample | st.lists(sample, max_size=2)).map(lambda one: json.dumps(one).encode())
    values = data.draw(st.lists(texts | st.none() | st.binary(max_size=5), max_size=5))
    alone = [outcomes(Decoder(columns, allow_missing=allow_missing), [one])[0] for one in values]
    assert outcomes(Decoder(columns, allow_missing=allow_missing), values) == alone


@quickly
@given(st.lists(st.lists(st.sampled_from([b"{", b"[" * 33, b"}", b'"', b"\xc3", b"a"]))))
def test_the_screen_passes_only_what_unpacking_leaves_as_it_is(pieces):
    values = [b"".join(record) for record in pieces]
    for value, plain in zip(values, plain_objects(values), strict=True):
        assert not plain or unpack(value, None, None) == value


def test_numbers_parse_to_the_nearest_float64():
    generator = random.Random(0)
    texts = ["9007199254740993", "18446744073709551617", "2.2250738585072011e-308", "4.9e-324"]
    texts.append("1.00000000000000011102230246251565404236316680908203125" + "0" * 800 + "1")
    for _ in range(20_000):
        digits = str(generator.getrandbits(generator.randint(1, 120)))
        fraction = f"0.{digits}e{generator.randint(-45, 38)}"
        texts.append(generator.choice([digits, fraction, f"-{fraction}"]))
    values = [b'{"x0": %b}' % text.encode() for text in texts]
    raw = Decoder(Columns.numbered(1)).samples(values).raw
    assert raw.ravel().tolist() == [float(text) for text in texts]


SPLICES = [b"[" * 3000, b'{"a":' * 3000, b"9" * 5000, b"\\" * 999, b'\\"' * 50_000, b"\\ud800"]
SPLICES += [b"NaN", b"1e999", b"null", b"true", b"\xff", b"\x00", b'"', b",", b"[]", b"{}", b"-"]
ORIGINALS = [
    b'{"id": "a1", "m": {"t": 21.5}, "rpm": 900, "note": ["x", {}], "label": "worn"}',
    b'[{"id": 7, "features": [1.5, -2e3]}, {"m.t": 1, "rpm": 2, "label": 3}]',
    b'{"features": "AACAPwAAgD8=", "source": "3:18822:0", "label": "fine"}',
]


def mangled(generator, value):
    for _ in range(generator.randint(1, 3)):
        start = generator.randrange(len(value) + 1)
        splice = generator.choice([generator.choice(SPLICES), generator.randbytes(1), b"", b"1"])
        value = value[:start] + splice + value[start + generator.randrange(4) :]
    return value


def peak_memory():
    return resource.getrusage(resource.RUSAGE_SELF).ru_maxrss


def fuzz():
    generator, decoder = random.Random(0), Decoder(Columns((Column("m.t"), Column("rpm"))))
    decoder.samples(ORIGINALS)
    memory_cap = 2 * peak_memory()
    resource.setrlimit(resource.RLIMIT_CPU, (60, 60))
    causes = set()
    for _ in range(40):
        values = [mangled(generator, generator.choice(ORIGINALS)) for _ in range(1000)]
        samples = decoder.samples(values)
        answered = set(samples.records.tolist()) | samples.arrays.keys()
        assert sorted([*answered, *samples.dead]) == list(range(len(values)))
        assert np.isfinite(samples.raw).all()
        for record in answered - samples.arrays.keys():
            assert as_object(values[record])
        faults = [*samples.dead.values(), *decoder.feedback(values).dead.values()]
        assert all(fault.detail.isprintable() for fault in faults)
        assert peak_memory() < memory_cap
        causes |= {fault.cause for fault in faults}
    assert len(causes) >= 10 and causes <= set(CAUSES)


def test_mangled_records_never_raise_hang_or_swell():
    subprocess.run([sys.executable, __file__], check=True)


if __name__ == "__main__":
    fuzz()
