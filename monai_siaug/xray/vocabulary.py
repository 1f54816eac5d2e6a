"""What tags and tables call views and body parts, in the languages that archives commonly use.

These lists name what is known to be something else, so that a missing or oddly spelt word keeps the film.
"""

import re
import unicodedata
from functools import lru_cache


@lru_cache(maxsize=1024)
def plain_words(text: str) -> str:
    """Capitals without accents, one space between words: "Tórax p.a./ChestLat2" is "TORAX PA CHEST LAT"."""
    decomposed = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z]{2})(?=[A-Z])", " ", text[:256]).upper())
    bare = unicodedata.normalize("NFC", "".join(c for c in decomposed if not unicodedata.combining(c)))
    words = " ".join(re.findall(r"[^\W\d_]+", re.sub(r"[+&]", " AND ", bare)))
    return re.sub(r"\b(A P|P A|L L)\b", lambda pair: pair[0].replace(" ", ""), words)


def any_of(words: str, anywhere: str = "") -> re.Pattern[str]:
    """Matches plain words. `*` stands for any ending and `_` for an optional space.

    `anywhere` is for compounds, and for scripts that are written without spaces.
    """
    whole = "|".join(words.split()).replace("*", r"\w*").replace("_", " ?")
    return re.compile("|".join([rf"\b(?:{whole})\b", *anywhere.split()]))


FRONTAL = any_of(
    "AP PA FRONT* FRENTE FACE DV POSTERO_ANT* ANTERO_POST* ПРЯМ*",
    anywhere="正 后前 前后 後前 前後 정면",
)
LATERAL = any_of(
    """LATERAL* LATERAAL LATERO_LAT* LAT LATL LL RL LLAT RLAT CHESTLAT SEITL* PROFIL PROFILO PERFIL ZIJDELINGS
    DWARS SIDOBILD SIVUKUVA BOCZN* BOCNI YAN БОКОВ*""",
    anywhere="侧 側 측면",
)
# "Chest with lateral" names a study, and its frontal film too.
ALSO_LATERAL = re.compile(
    rf"\b(?:AND|WITH|W|INCL\w*|PLUS|UND|MIT|ET|AVEC|CON|COM|MET|EN|E|Y) ({LATERAL.pattern})"
)
# These rule a film out even beside AP or PA: in "AP LLD" the patient lies on one side.
ANGLED = any_of(
    """AXIAL DECUB(ITUS)?(?!_DORSAL|_SUPIN) LAO LLD LLO LPO OBL OBLIQU* OBLICU* RAO RLD RLO RPO SCHRAE?G*
    SWIMMERS""",
    anywhere="斜",
)

CHEST = any_of(
    "CXR POUMON* ГРУДНОИ_КЛЕТК* ОГК",
    anywhere="CHEST THORAX TORAX TORAKS TORACE LUNG PULMO POLMON KLATK 胸部 胸片 胸腹 흉부",
)
OTHER_BODY_PART = any_of(
    """ABDOMEN ABDOMENPELVIS ACJOINT ANKLE ARM BLADDER BRAIN BREAST CALCANEUS CLAVICLE COCCYX COLON CSPINE
    CTSPINE ELBOW EXTREMITY FACIAL FEMUR FIBULA FINGER FOOT FOREARM HAND HEAD HEADNECK HIP HUMERUS JAW KIDNEY
    KNEE KUB LEG LIMB LSPINE LSSPINE MANDIBLE MASTOID MAXILLA NASAL NECK NOSE ORBIT PATELLA PELVIS RADIUS
    RADIUSULNA SACROILIAC SACRUM SCAPULA SHOULDER SIJOINT SINUS SKULL SPINE SSPINE THIGH THUMB TIBIA
    TIBIAFIBULA TLSPINE TMJ TOE TSPINE ULNA WRIST ZYGOMA
    BECKEN BWS ELLENBOGEN FUSS HANDGELENK HUFTE HUEFTE HWS KNIE* LWS SCHADEL SCHAEDEL SCHULTER SPRUNGGELENK
    WIRBELSAULE BASSIN CHEVILLE COUDE CRANE EPAULE GENOU HANCHE POIGNET RACHIS
    CADERA CODO COLUMNA CRANEO HOMBRO MANO MUNECA RODILLA TOBILLO ABDOME BACIA COLUNA JOELHO OMBRO QUADRIL
    ADDOME BACINO CAVIGLIA COLONNA CRANIO GINOCCHIO GOMITO PIEDE POLSO RACHIDE SPALLA
    BEKKEN BUIK ENKEL HEUP SCHOUDER VOET""",
    anywhere="腹部 骨盆 骨盤 椎 膝 복부",
)
# As body parts only: in a description, "face" is French for frontal, and "au pied du lit" for bedside.
ONLY_AS_BODY_PART = any_of("FACE MAIN PIED PIE")
