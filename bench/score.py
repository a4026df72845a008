"""Print the AUC of a file of scores, one a line, against the labels of a click log."""

import argparse
from pathlib import Path

import numpy as np
from sklearn.metrics import roc_auc_score


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__)
    parser.add_argument("clicks", type=Path)
    parser.add_argument("scores", type=Path)
    args = parser.parse_args()
    labels = np.loadtxt(args.clicks, delimiter="\t", usecols=0)
    print(roc_auc_score(labels, np.loadtxt(args.scores)))


if __name__ == "__main__":
    main()
