"""Prepares data, trains and evaluates. Run it twice: the second run does nothing.

python examples/luigi_pipeline/pipeline.py FOLDER
"""

import json
import sys
from pathlib import Path

import luigi

from fitmill.luigi import TrainingTask


class Prepare(luigi.Task):  # type: ignore[misc]
    folder = luigi.Parameter()

    def output(self) -> dict[str, luigi.LocalTarget]:
        return {part: luigi.LocalTarget(f"{self.folder}/{part}.csv") for part in ("train", "test")}

    def run(self) -> None:
        for part, hours in ("train", range(0, 24, 2)), ("test", range(1, 24, 2)):
            with self.output()[part].open("w") as file:
                file.writelines(f"{hour},{3 * hour + 5}\n" for hour in hours)


class Train(TrainingTask):
    folder = luigi.Parameter()
    model_package = "visits"
    model_name = "fit"
    model_package_path = Path(__file__).with_name("visits")
    job_dir = None

    def get_job_dir(self) -> str:
        return f"{self.folder}/model"

    def requires(self) -> dict[str, luigi.Task]:
        return {"data": Prepare(self.folder)}


class Evaluate(luigi.Task):  # type: ignore[misc]
    folder = luigi.Parameter()

    def requires(self) -> dict[str, luigi.Task]:
        return {"data": Prepare(self.folder), "model": Train(folder=self.folder)}

    def output(self) -> luigi.LocalTarget:
        # With the job's name in it, a new model gets a new evaluation.
        status = self.requires()["model"].status()
        job = status["job"] if status["state"] == "completed" else "pending"
        return luigi.LocalTarget(f"{self.folder}/error-{job}.txt")

    def run(self) -> None:
        slope, intercept = json.loads(Path(self.input()["model"].path, "line.json").read_text())
        with self.input()["data"]["test"].open() as file:
            rows = [map(float, line.split(",")) for line in file]
        with self.output().open("w") as file:
            print(max(abs(slope * hour + intercept - visits) for hour, visits in rows), file=file)


if __name__ == "__main__":
    sys.exit(not luigi.build([Evaluate(sys.argv[1])], local_scheduler=True, log_level="INFO"))
