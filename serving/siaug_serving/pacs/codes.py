"""The code for each label, by the spelling that training gives it."""

from pydicom.sr.coding import Code

from siaug_serving.reading import digest

PRIVATE_SCHEME = "99SIAUG"
LONGEST_MEANING = 64
_SNOMED = {
    "Atelectasis": "46621007",
    "Cardiomegaly": "8186001",
    "Clavicle Fracture": "58150001",
    "Consolidation": "95436008",
    "COPD": "13645005",
    "COVID-19": "840539006",
    "Edema": "19242006",
    "Emphysema": "87433001",
    "Fracture": "125605004",
    "Hernia": "39839004",
    "ILD": "233703007",
    "Infiltration": "409609008",
    "Lung Lesion": "301232003",
    "Lung Tumor": "126713003",
    "Mass": "4147007",
    "No Finding": "17621005",
    "Nodule": "27925004",
    "Pleural Effusion": "60046008",
    "Pleural Thickening": "73725006",
    "Pneumonia": "233604007",
    "Pneumothorax": "36118008",
    "Pulmonary Fibrosis": "51615001",
    "Rib Fracture": "33737001",
    "Support Devices": "49062001",
    "Tuberculosis": "56717001",
}
_RADLEX = {"Calcification": "RID5196", "Lung Opacity": "RID28530"}
CODES = {
    label.casefold(): (value, scheme)
    for scheme, table in {"SCT": _SNOMED, "RADLEX": _RADLEX}.items()
    for label, value in table.items()
}


def code_of(label: str) -> Code:
    """A label that no standard names gets a private code, which is the same at every site."""
    value, scheme = CODES.get(label.casefold(), (digest(label.casefold())[:16], PRIVATE_SCHEME))
    meaning = label.replace("\\", "/").encode()[:LONGEST_MEANING].decode(errors="ignore")
    return Code(value, scheme, meaning)
