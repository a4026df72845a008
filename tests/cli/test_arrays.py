"""npy, npz and IDX files, as NumPy and others write them."""

import gzip
import struct
from pathlib import Path

import numpy as np
import pytest

X = np.random.default_rng(1).integers(100, size=(300, 4, 5), dtype=np.uint8)
Y = (X[:, 0, 0] // 34).astype(np.uint8)


def idx(array):
    return (
        struct.pack(f">3xB{array.ndim}I", array.ndim, *array.shape).replace(
            b"\0\0\0", b"\0\0\x08", 1
        )
        + array.tobytes()
    )


def train(fitmill, *data):
    fitmill("train", *data, "--model=mlp", "--model-dir=m", "--overwrite", "--set=train.epochs=3")
    return next(Path("m/best").glob("weights-*")).name


def test_every_way_to_save_them_gives_the_same_model(fitmill):
    np.save("x.npy", X)
    np.save("y.npy", Y)
    np.save("fortran.npy", np.asfortranarray(X.astype(">f8")))
    np.save("half.npy", X.astype(np.float16))
    np.save("column.npy", Y[:, None].astype(np.float32))
    np.savez("plain.npz", images=X.astype(np.int64), labels=Y)
    np.savez_compressed("keras.npz", x_train=X, y_train=Y, x_test=X[:9], y_test=Y[:9])
    Path("images-idx3").write_bytes(idx(X))
    Path("labels-idx1.gz").write_bytes(gzip.compress(idx(Y)))
    ways = [
        ["plain.npz"],
        ["keras.npz", "--label=y_train"],
        ["fortran.npy", "column.npy"],
        ["y.npy", "half.npy"],
        ["images-idx3", "labels-idx1.gz"],
        ["x.npy", "y.npy"],
    ]
    assert len({train(fitmill, *way) for way in ways}) == 1

    np.save("flat.npy", X.reshape(300, 20))
    assert fitmill("predict", "m", "flat.npy").stdout == fitmill("predict", "m", "x.npy").stdout
    assert fitmill.json("evaluate", "m", "keras.npz", "--label=y_test")["rows"] == 9


@pytest.mark.parametrize(
    ("arrays", "message"),
    [
        ([X], "these arrays have no labels"),
        ([X, Y[:-1]], "it has 300 rows, and its labels in '1.npy' have 299"),
        ([X, Y, X[:, :2], Y], "expected rows of the shape [4, 5], got [2, 5]"),
        (
            [np.where(np.arange(300)[:, None, None] == 7, np.inf, X), Y],
            "0.npy: row 7: a value is infinite",
        ),
        ([X, Y.astype(str)], "of the type 'U3'"),
        ([X.astype(object), Y], "of the type 'O'"),
    ],
)
def test_a_bad_array_is_named(fitmill, arrays, message):
    for number, array in enumerate(arrays):
        np.save(f"{number}.npy", array)
    assert message in fitmill.error("train", "*.npy", "--model=mlp", "--model-dir=m")


def test_other_projects_arrays_are_read_or_refused_by_name(fitmill, public_data):
    folder = public_data / "formats/npy"
    for name in ("c-order.npy", "f-order.npy"):
        rows, *shape = np.load(folder / name).shape
        assert (
            fitmill.json("inspect", folder / name).items() >= {"rows": rows, "shape": shape}.items()
        )
    assert "records" in fitmill.error("inspect", folder / "structured.npy")
    assert "sparse matrix" in fitmill.error("inspect", folder / "csr.npz")


@pytest.mark.parametrize(("name", "accuracy"), [("mlp", 0.88), ("cnn", 0.91)])
def test_fashion_mnist(fitmill, fashion_mnist, name, accuracy):
    config = fitmill.root / "examples/fashion_mnist.yaml"
    fitmill(
        "train", fashion_mnist / "train-*", "--model", name, "--model-dir=m", "--config", config
    )
    assert fitmill.json("evaluate", "m", fashion_mnist / "t10k-*")["accuracy"] >= accuracy
