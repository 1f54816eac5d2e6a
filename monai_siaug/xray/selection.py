"""Which images are frontal chest radiographs. A missing or unknown tag keeps the film."""

from monai_siaug.xray import vocabulary
from monai_siaug.xray.header import Header
from monai_siaug.xray.views import is_frontal

_OTHER_MODALITIES = vocabulary.any_of("""
    BDUS BI BMD CFM CT DG DMS DOC ECG ES GM IO IVOCT IVUS KO LS MG MR NM OCT OP OPM OPT OPTBSV OPTENF OPV
    PR PT PX RF RTDOSE RTIMAGE SEG SM SR TG US XA XC
""")


def skip_reason(header: Header) -> str | None:
    if _OTHER_MODALITIES.fullmatch(header.modality.upper()):
        return f"not a radiograph (modality {header.modality})"
    if header.other_purpose:
        return f"not a film for reading ({header.other_purpose})"
    part = vocabulary.plain_words(header.body_part)
    other = vocabulary.OTHER_BODY_PART.search(part) or vocabulary.ONLY_AS_BODY_PART.fullmatch(part)
    if other and not vocabulary.CHEST.search(part):
        return f"not a chest (body part {header.body_part})"
    return view_skip_reason(header.view)


def view_skip_reason(view: str) -> str | None:
    return f"not a frontal view ({view.strip()})" if is_frontal(view) is False else None
