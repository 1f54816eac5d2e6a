"""An exported model, ready to judge files."""

from pathlib import Path

import numpy as np

from monai_siaug.deployed import model_file, picture_faults
from monai_siaug.errors import SiaugError
from monai_siaug.storage.hashes import file_hash
from monai_siaug.storage.walk import look_up
from monai_siaug.xray import Header
from monai_siaug.xray.version import check_pipeline
from siaug_serving.heatmaps import write_heatmap
from siaug_serving.inputs import InputFile, printable
from siaug_serving.outcome import Outcome, Status
from siaug_serving.reading import Reader


def locate_model(reference: str | Path, repo: str | Path = ".") -> tuple[Path, str, str]:
    """The ONNX file of a path, a bundle folder or a registry name; its version; and any warning."""
    if Path(reference).exists() or not str(reference).startswith("classifier@"):
        file = model_file.onnx_path(Path(reference))
        if not file.is_file():
            raise SiaugError(f"There is no model at {file}. The model comes first, then the X-rays.")
        return file, "", ""
    try:
        from monai_siaug.registry.fetch import resolve_model

        return resolve_model(str(reference), repo)
    except ModuleNotFoundError as error:
        raise SiaugError(
            f"{reference} needs the registry ({error}). Install monai-siaug[registry], or name an .onnx file."
        ) from None


class Model:
    """Scores one image at a time on one thread, so that no score depends on a batch or a core count."""

    def __init__(self, reference: str | Path, repo: str | Path = ".") -> None:
        self.file, self.version, self.warning = locate_model(reference, repo)
        before = look_up(self.file)
        self._onnx = model_file.OnnxModel(self.file, threads=1)
        self.identity = "sha256:" + file_hash(self.file)[:12]
        if look_up(self.file) != before:
            raise SiaugError(f"{self.file} changed while it was loaded. Try again.")
        self.info = self._onnx.info
        check_pipeline(self.info.pixel_pipeline)
        self.on_gpu = "CUDAExecutionProvider" in self._onnx.session.get_providers()
        offered = {output.name for output in self._onnx.session.get_outputs()}
        self._outputs = [model_file.PROBABILITIES, model_file.UNFAMILIARITY]
        self._outputs += sorted(offered & {picture_faults.OUTPUT, picture_faults.DRIFT})

    def __getstate__(self) -> tuple[Path, str]:
        """For workers that are spawned and not forked: they load the file again."""
        return self.file, self.identity

    def __setstate__(self, state: tuple[Path, str]) -> None:
        Model.__init__(self, state[0])
        if self.identity != state[1]:
            raise SiaugError(f"{self.file} was replaced during the run. Try again.")

    def score(self, path: str | Path) -> Outcome:
        """Judge one file in this process, and write nothing."""
        film = Reader(self.info).read(InputFile(str(path), b"", ""))
        if film.outcome:
            return film.outcome
        assert film.picture is not None
        return self.judge(film.picture, film.header, embed=True)

    def judge(
        self, picture: np.ndarray, header: Header, embed: bool = False, heatmap: Path | None = None
    ) -> Outcome:
        wanted = self._outputs + [model_file.EMBEDDING] * embed + [model_file.ACTIVATION_MAPS] * bool(heatmap)
        batches = self._onnx.run(picture[None], wanted)
        answers = {name: batch[0] for name, batch in zip(wanted, batches, strict=True)}
        if not all(np.isfinite(answers[name]).all() for name in self._outputs[:2]):
            return Outcome(Status.FAILED, "the model's answer is not a number")

        doubt = self._doubt(answers, header)
        outcome = Outcome(Status.UNFAMILIAR if doubt else Status.OK, doubt)
        outcome.embedding, outcome.drift = (
            answers.get(model_file.EMBEDDING),
            answers.get(picture_faults.DRIFT),
        )
        for label, probability in zip(self.info.labels, answers[model_file.PROBABILITIES], strict=True):
            outcome.probabilities[label] = float(str(probability))  # the fewest digits that keep a float32
            threshold = self.info.thresholds.get(label)
            if threshold is not None and not doubt:
                outcome.positive[label] = float(probability) >= threshold
        if heatmap:
            maps = dict(zip(self.info.labels, answers[model_file.ACTIVATION_MAPS], strict=True))
            write_heatmap(heatmap, picture, maps, outcome)
            outcome.heatmap = printable(str(heatmap))
        return outcome

    def _doubt(self, answers: dict[str, np.ndarray], header: Header) -> str:
        """Why a picture gets no verdicts, with the most specific reason first."""
        if self.info.pixel_pipeline == 1 and not header.upright:
            return "the picture is stored turned or mirrored, which this model's pixel pipeline does not undo"
        if self.info.picture_faults:
            [reason] = picture_faults.reasons(self.info.picture_faults, answers[picture_faults.OUTPUT][None])
            if reason:
                return reason
        distance, limit = answers[model_file.UNFAMILIARITY], self.info.unfamiliar_limit
        if distance > limit:
            return f"unlike the training images (distance {distance:.4g}, limit {limit:.4g})"
        return ""
