"""What `cmake --install` leaves must work by itself, wherever it is moved."""

import os
import subprocess
import sys
from pathlib import Path

import pyarrow.csv
import pyarrow.parquet

SCRIPT = """
import fitmill
print(fitmill.__file__, fitmill.Predictor("m").evaluate("clicks.parquet")["auc"])
"""


def run(*command, **options):
    return subprocess.run(command, check=True, stdout=subprocess.PIPE, text=True, **options).stdout


def test_the_programs_the_python_package_and_the_cmake_package_work(fitmill, clicks, jobs):
    environment = fitmill.root / ".env"
    run("cmake", "--install", fitmill.root / "build", "--prefix", "staged")
    prefix = Path("staged").rename("moved").absolute()
    fitmill.program = prefix / "bin/fitmill"

    fitmill("train", "clicks.csv", "--label=click", "--model-dir=m", "--backend=local")
    pyarrow.parquet.write_table(pyarrow.csv.read_csv("clicks.csv"), "clicks.parquet")
    (packages,) = prefix.glob("lib/python*/site-packages")
    said = run(sys.executable, "-c", SCRIPT, env={**os.environ, "PYTHONPATH": str(packages)})
    assert said.startswith(str(prefix))
    assert float(said.split()[1]) == fitmill.json("evaluate", "m", "clicks.parquet")["auc"]

    run(
        *("cmake", "-G", "Ninja", "-S", fitmill.root / "examples/find_package", "-B", "custom"),
        f"-DCMAKE_PREFIX_PATH={prefix};{environment}",
        f"-DCMAKE_CXX_COMPILER={environment}/bin/x86_64-conda-linux-gnu-g++",
    )
    run("cmake", "--build", "custom", "--target", "custom-model")
    assert "AUC" in run("custom/custom-model", "clicks.parquet", "own")
