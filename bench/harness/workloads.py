"""The reference workloads: their default sizes and their arithmetic."""

from collections.abc import Sequence
from itertools import pairwise

from peers import common

DEFAULT_ROWS = {
    "fm": 5_000_000,
    "deepfm": 1_000_000,
    "dlrm": 1_000_000,
    "scaling": 1_000_000,
    **dict.fromkeys(common.COLLECTION, 300_000),
    "lr": 5_000_000,
    "images-mlp": 600_000,
    "images-cnn": 60_000,
    "submarine": 100_000,
    "custom": 1_000_000,
    "checkpoints": 1_000_000,
}
FASHION_ROWS = 60_000
HISTORY_ITEMS = 20
SCALING_FACTOR = 10
SCALING_MAX_VALUES = 1000


def _multiply_adds(widths: Sequence[int]) -> int:
    return sum(a * b for a, b in pairwise(widths))


def deepfm_flops(fields: int, width: int) -> int:
    return 2 * 3 * _multiply_adds((fields * width + common.COUNTS, *common.DEEPFM_LAYERS[1:]))


_DOTS = (common.FIELDS + 1) * common.FIELDS // 2 * common.DIM
_DEEP = _multiply_adds(common.DEEPFM_LAYERS)
_FORWARD = {
    "deepfm": _DEEP,
    "wide_deep": _DEEP,
    "mlp": _DEEP,
    "nfm": _multiply_adds((common.DIM + common.COUNTS, *common.DEEPFM_LAYERS[1:])),
    "dcn_v2": _DEEP + 2 * common.DEEPFM_LAYERS[0] ** 2,
    "final_mlp": 2 * _DEEP + common.DEEPFM_LAYERS[-2] ** 2,
    "din": _multiply_adds((common.DEEPFM_LAYERS[0] + 2 * common.DIM, *common.DEEPFM_LAYERS[1:]))
    + HISTORY_ITEMS * _multiply_adds((3 * common.DIM, 16, 1)),
    "dlrm": _multiply_adds(common.DLRM_BOTTOM_LAYERS)
    + _DOTS
    + _multiply_adds(common.DLRM_TOP_LAYERS),
}

# Two operations for each multiply-add, in the forward product and both backward products.
FLOPS_PER_ROW = {model: 2 * 3 * count for model, count in _FORWARD.items()}
# Pixels need no gradient.
IMAGE_MLP_FLOPS = 2 * (3 * _multiply_adds((784, 128, 64, 10)) - 784 * 128)
