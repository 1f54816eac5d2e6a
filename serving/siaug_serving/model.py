"""An exported model, ready to judge files."""

from pathlib import Path

import numpy as np

from monai_siaug.deployed import model_file
from monai_siaug.errors import SiaugError
from monai_siaug.storage.hashes import file_hash
from siaug_serving.heatmaps import write_heatmap
from siaug_serving.inputs import printable, stamp_of
from siaug_serving.outcome import Outcome, Status
from siaug_serving.reading import Film, read_film


def locate_model(reference: str | Path, repo: str | Path = ".") -> Path:
    """The ONNX file that a path, a bundle folder or a registry name stands for."""
    if Path(reference).exists() or not str(reference).startswith("classifier@"):
        file = model_file.onnx_path(Path(reference))
        if not file.is_file():
            raise SiaugError(f"There is no model at {file}. The model comes first, then the X-rays.")
        return file
    try:
        from monai_siaug.registry.fetch import fetch_model

        return fetch_model(str(reference), repo)
    except ModuleNotFoundError as error:
        raise SiaugError(
            f"{reference} needs the registry ({error}). Install monai-siaug[registry], or name an .onnx file."
        ) from None


class Model:
    """Scores one image at a time on one thread, so that no score depends on a batch or a core count."""

    def __init__(self, reference: str | Path, repo: str | Path = ".") -> None:
        self.file = locate_model(reference, repo)
        stamp = stamp_of(self.file.stat())
        self._onnx = model_file.OnnxModel(self.file, threads=1)
        self.identity = "sha256:" + file_hash(self.file)[:12]
        if stamp_of(self.file.stat()) != stamp:
            raise SiaugError(f"{self.file} changed while it was loaded. Try again.")
        self.info = self._onnx.info
        self.on_gpu = "CUDAExecutionProvider" in self._onnx.session.get_providers()

    def __getstate__(self) -> tuple[Path, str]:
        """For workers that are spawned and not forked: they load the file again."""
        return self.file, self.identity

    def __setstate__(self, state: tuple[Path, str]) -> None:
        Model.__init__(self, state[0])
        if self.identity != state[1]:
            raise SiaugError(f"{self.file} was replaced during the run. Try again.")

    def score(self, path: str | Path) -> Outcome:
        """Judge one file in this process, and write nothing."""
        film = read_film(Path(path), self.info.size)
        return self.judge(film, embed=True) if isinstance(film, Film) else film

    def judge(self, film: Film, embed: bool = False, heatmap: Path | None = None) -> Outcome:
        wanted = [model_file.PROBABILITIES, model_file.UNFAMILIARITY]
        wanted += [model_file.EMBEDDING] * embed + [model_file.ACTIVATION_MAPS] * bool(heatmap)
        batches = self._onnx.run(film.picture[None], wanted)
        answers = {name: batch[0] for name, batch in zip(wanted, batches, strict=True)}
        distance, limit = answers[model_file.UNFAMILIARITY], self.info.unfamiliar_limit
        if not np.isfinite([distance, *answers[model_file.PROBABILITIES]]).all():
            return Outcome(Status.FAILED, "the model's answer is not a number", film.header, stamp=film.stamp)

        outcome = Outcome(Status.OK, "", film.header, stamp=film.stamp)
        outcome.embedding = answers.get(model_file.EMBEDDING)
        if distance > limit:
            outcome.status = Status.UNFAMILIAR
            outcome.message = f"unlike the training images (distance {distance:.4g}, limit {limit:.4g})"
        for label, probability in zip(self.info.labels, answers[model_file.PROBABILITIES], strict=True):
            outcome.probabilities[label] = float(str(probability))  # the fewest digits that keep a float32
            threshold = self.info.thresholds.get(label)
            if threshold is not None and outcome.status is Status.OK:
                outcome.positive[label] = float(probability) >= threshold
        if heatmap:
            maps = dict(zip(self.info.labels, answers[model_file.ACTIVATION_MAPS], strict=True))
            write_heatmap(heatmap, film.picture, maps, outcome)
            outcome.heatmap = printable(str(heatmap))
        return outcome
