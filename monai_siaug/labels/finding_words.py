"""Whether a name is a finding's. This tells `Pneumothorax` from `survival`, and `Edema` from `see report`.

A name that is not made of these words is never refused outright: the user is asked.
"""

import re
import unicodedata


def terms(text: str) -> frozenset[str]:
    return frozenset(text.split())


_FINDINGS = terms("""
    abnormal abnormality abscess adenopathy aneurysm ards asbestosis aspiration atelectasis bronchiectasis
    bronchiolitis bronchitis bronchopneumonia bulla bullae calcification cancer carcinoma cardiomegaly
    catheter cavitation cavity chf collapse congestion consolidation copd covid covid19 cvc cyst
    defibrillator device drain edema effusion elevation emphysema empyema enlargement ett fibrosis fracture
    granuloma haemothorax hemothorax hernia hydropneumothorax hydrothorax hyperinflation icd ild implant
    infection infiltrate infiltration kyphosis lesion line lymphadenopathy malignancy mass masses metastases
    metastasis ngt nodule oedema opacification opacities opacity pacemaker picc plaque pneumoconiosis
    pneumomediastinum pneumonia pneumonitis pneumoperitoneum pneumothorax pna ptx sarcoidosis scar scarring
    scoliosis shift silicosis sternotomy tb thickening tube tuberculosis tumor tumour widening atelektase
    emphysem erguss fibrose fraktur infiltrat kardiomegalie lungenodem odem pleuraerguss pneumonie rundherd
    stauung tuberkulose atelectasie cardiomegalie emphyseme epanchement oedeme tuberculose atelectasia
    cardiomegalia consolidacion derrame enfisema fractura neumonia neumotorax nodulo pneumotorax polmonite
    pneumotorace versamento
""")
_NORMAL = terms("""
    normal nofinding nofindings healthy nad unremarkable noabnormality noacutefindings noacutefinding
""")
_REDUNDANT = terms("""
    lung pulmonary pleural chest 19
""")
_KINDS = _REDUNDANT | terms("""
    air airspace alveolar aortic bacterial central clavicle diaphragm endotracheal glass ground hiatal
    hiatus hilar interstitial lobar mediastinal nasogastric ng pericardial rib subcutaneous support tension
    vascular venous vertebral viral
""")
# Harmless in a column's name. In a list they would make "left effusion" negative for "effusion".
_QUALIFIERS = terms("""
    left right bilateral small moderate large mild severe acute chronic active other any and or has is
    present presence label cxr finding y n yn yes no
""")
_ABBREVIATIONS = {"ptx": "pneumothorax", "pna": "pneumonia", "tb": "tuberculosis", "covid19": "covid"}


def words(name: str) -> list[str]:
    bare = unicodedata.normalize("NFKD", re.sub(r"(?<=[a-z])(?=[A-Z])", " ", name))
    found = re.findall(r"[^\W_]+", "".join(c for c in bare if not unicodedata.combining(c)).casefold())
    return [word[:-1] if word.endswith("s") and word[:-1] in _FINDINGS else word for word in found]


def is_normal(name: str) -> bool:
    return "".join(words(name)) in _NORMAL


def is_one_finding(name: str) -> bool:
    return is_normal(name) or [word in _FINDINGS for word in words(name) if word not in _KINDS] == [True]


def heads_a_finding(name: str) -> bool:
    """As the name of a column, which may say more than an entry in a list."""
    said = [word for word in words(name) if word not in _KINDS | _QUALIFIERS]
    return is_normal(name) or (bool(said) and _FINDINGS.issuperset(said))


def gist(name: str) -> str:
    """The same for two ways to write one finding, such as Nodules and lung nodule."""
    said = [_ABBREVIATIONS.get(word, word) for word in words(name) if word not in _REDUNDANT]
    return "normal" if is_normal(name) else "".join(said) or name
