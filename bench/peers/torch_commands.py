"""What a user of the PyTorch peer does with a trained model: the peer of Fitmill's commands."""

import argparse
from collections.abc import Callable, Iterable
from pathlib import Path

import numpy as np
import pyarrow as pa
import pyarrow.csv
import pyarrow.ipc
import torch
from torch import Tensor, nn

from peers import clicks, common
from peers.timing import report_best
from peers.torch_loop import MODEL_FILE, train
from peers.torch_ops import onednn_is_faster
from peers.torch_peer import MergingTable
from peers.towers import make_tower

CHECKPOINT_FILE = "checkpoint.pt"


def load(model: str, file: Path) -> tuple[nn.Module, dict[str, Tensor]]:
    saved = torch.load(file, mmap=True)
    tower = make_tower(model, onednn=model != "fm" and onednn_is_faster())
    tower.load_state_dict(saved["tower"])
    return tower, saved


@torch.inference_mode()
def score(tower: nn.Module, table: Tensor, pieces: Iterable[clicks.Rows]) -> tuple[Tensor, Tensor]:
    """The labels and the logits."""
    labels, logits = [], []
    for piece in pieces:
        labels.append(torch.from_numpy(piece.labels))
        for start in range(0, len(piece.labels), 2 * common.BATCH):
            _, counts, ids = map(torch.from_numpy, piece.cut(start, start + 2 * common.BATCH))
            logits.append(tower(counts, torch.embedding(table, ids)).view(-1))
    return torch.cat(labels), torch.cat(logits)


def predict(model: str, data: Path, folder: Path) -> None:
    tower, saved = load(model, folder / MODEL_FILE)
    _, logits = score(tower, saved["table"], clicks.pieces(data))
    pyarrow.csv.write_csv(pa.table({"probability": logits.sigmoid().numpy()}), folder / "out.csv")


def predict_table(model: str, data: Path, folder: Path) -> None:
    tower, saved = load(model, folder / MODEL_FILE)
    table = pyarrow.ipc.open_file(data).read_all()
    report_best(lambda: len(score(tower, saved["table"], clicks.pieces_of(table))[1].sigmoid()))


def evaluate(model: str, data: Path, folder: Path) -> None:
    tower, saved = load(model, folder / MODEL_FILE)
    labels, logits = score(tower, saved["table"], clicks.pieces(data))
    negatives, positives = (np.sort(logits[labels == label].numpy()) for label in (0, 1))
    auc = np.searchsorted(negatives, positives).mean() / len(negatives)
    print(auc, nn.functional.binary_cross_entropy_with_logits(logits, labels).item())


def checkpoint(_model: str, _data: Path, folder: Path) -> None:
    """Give the saved model an optimizer's state, for `resume` to load."""
    saved = torch.load(folder / MODEL_FILE, mmap=True)
    torch.save(saved | {"sums": torch.ones_like(saved["table"])}, folder / CHECKPOINT_FILE)


def resume(model: str, data: Path, folder: Path) -> None:
    tower, saved = load(model, folder / CHECKPOINT_FILE)
    table = MergingTable(0)
    table.weights, table.state = saved["table"], [saved["sums"]]
    train(tower, table, data, compiled=False)
    torch.serialization.set_crc32_options(False)
    torch.save(saved | {"tower": tower.state_dict()}, folder / "next.pt")


ACTIONS: dict[str, Callable[[str, Path, Path], None]] = {
    action.__name__: action for action in (predict, predict_table, evaluate, checkpoint, resume)
}


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("action", choices=list(ACTIONS))
    parser.add_argument("model", choices=common.MODELS)
    parser.add_argument("data", type=Path)
    parser.add_argument("model_dir", type=Path)
    args = parser.parse_args()
    ACTIONS[args.action](args.model, args.data, args.model_dir)
    common.exit_at_once()


if __name__ == "__main__":
    main()
