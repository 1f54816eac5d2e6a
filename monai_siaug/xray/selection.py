"""Which images are frontal chest radiographs.

These lists name what is known to be something else, so that a missing or oddly spelt tag keeps the film.
"""

from monai_siaug.xray.header import Header, words


def _terms(text: str) -> frozenset[str]:
    return frozenset(text.split())


_OTHER_MODALITIES = _terms("""
    BDUS BI BMD CFM CT DG DMS DOC ECG ES GM IO IVOCT IVUS KO LS MG MR NM OCT OP OPM OPT OPTBSV OPTENF OPV
    PR PT PX RF RTDOSE RTIMAGE SEG SM SR TG US XA XC
""")
_CHEST = ("CHEST", "THORAX", "TORAX", "TÓRAX", "TORACE", "LUNG", "PULMO", "CXR")
_OTHER_BODY_PARTS = _terms("""
    ABDOMEN ABDOMENPELVIS ACJOINT ANKLE ARM BLADDER BRAIN BREAST CALCANEUS CLAVICLE COCCYX COLON CSPINE
    CTSPINE ELBOW EXTREMITY FACE FEMUR FIBULA FINGER FOOT FOREARM HAND HEAD HEADNECK HIP HUMERUS JAW KIDNEY
    KNEE KUB LEG LSPINE LSSPINE MANDIBLE MAXILLA NECK NOSE ORBIT PATELLA PELVIS RADIUS RADIUSULNA SACRUM
    SCAPULA SHOULDER SIJOINT SINUS SKULL SPINE SSPINE THIGH THUMB TIBIA TIBIAFIBULA TLSPINE TMJ TOE TSPINE
    ULNA WRIST ZYGOMA
""")
_FRONTAL = _terms("AP PA FRONTAL")
_LATERAL = _terms("LATERAL LAT LL RL LLAT RLAT")
# These rule a film out even beside AP or PA: in "AP LLD" the patient lies on one side.
_ANGLED = _terms("AXIAL DECUB DECUBITUS LAO LLD LLO LPO OBL OBLIQUE RAO RLD RLO RPO SWIMMERS")


def skip_reason(header: Header) -> str | None:
    if header.modality.upper() in _OTHER_MODALITIES:
        return f"not a radiograph (modality {header.modality})"
    body_part = header.body_part.upper()
    if _OTHER_BODY_PARTS.intersection(words(body_part)) and not any(name in body_part for name in _CHEST):
        return f"not a chest (body part {header.body_part})"
    return view_skip_reason(header.view)


def view_skip_reason(view: str) -> str | None:
    said = set(words(view))
    if said & _ANGLED or (said & _LATERAL and not said & _FRONTAL):
        return f"not a frontal view ({view.strip()})"
    return None
