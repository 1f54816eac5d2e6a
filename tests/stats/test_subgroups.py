import numpy as np
import pandas as pd

from monai_siaug.stats.intervals import Bootstrap
from monai_siaug.stats.subgroups import subgroups
from tests.stats.simulation import simulate


def test_groups_account_for_every_image_and_expose_a_failing_one():
    random = np.random.default_rng(0)
    targets, scores, patients = simulate(random, 400)
    age = np.array([17.9, 18, 80, np.nan])[patients % 4]
    scores[age == 80] = random.normal(size=scores[age == 80].shape)
    makers = [f"maker {patient % 30}" if patient % 7 else "" for patient in patients]
    table = pd.DataFrame({"patient": patients, "sex": "", "age": age, "view": "PA", "manufacturer": makers})
    bootstrap = Bootstrap(patients, 200)

    found = pd.DataFrame(
        map(vars, subgroups(table, targets, scores, bootstrap.areas(targets, scores)[0], bootstrap))
    )

    assert found.groupby("attribute").images.sum().to_dict() == dict.fromkeys(
        ["Age", "View", "Manufacturer"], len(table)
    )
    ages = found[found.attribute == "Age"].set_index("group").figures
    assert list(ages.index) == ["under 18", "18 to 39", "80 and over", "not recorded"]
    assert [figures["difference"].high < 0 for figures in ages] == [False, False, True, False]
    makers = found[found.attribute == "Manufacturer"]
    assert list(makers.group)[8:] == ["all others", "not recorded"]
    assert makers.figures.iloc[0] == {}
