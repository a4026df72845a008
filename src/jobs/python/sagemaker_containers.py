"""What Chainer scripts for SageMaker use of this retired package, which its images had."""

import json
import os
from types import SimpleNamespace


def training_env() -> SimpleNamespace:
    return SimpleNamespace(**json.loads(os.environ["SM_TRAINING_ENV"]))
