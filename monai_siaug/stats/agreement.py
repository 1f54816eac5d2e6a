"""How well weak labels agree with a radiologist's, where a case has both."""

from monai_siaug.stats.metrics import number, ratio


def agreement(both: int, neither: int, radiologist_only: int, weak_only: int) -> dict[str, float | None]:
    """The weak labels' sensitivity and predictive value, and Cohen's kappa. None where there is no case."""
    read, mined = both + radiologist_only, both + weak_only
    spread = read * (neither + radiologist_only) + mined * (neither + weak_only)
    kappa = ratio(2 * (both * neither - radiologist_only * weak_only), spread)
    figures = {"sensitivity": ratio(both, read), "ppv": ratio(both, mined), "kappa": kappa}
    return {name: number(float(figure)) for name, figure in figures.items()}
