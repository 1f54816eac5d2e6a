"""What a column's name says about it."""

import re

from monai_siaug.labels.finding_words import terms, words
from monai_siaug.labels.sheet import plain
from monai_siaug.params.labels import Role

# Names are in their `plain` form, best first.
KEYS: dict[Role, str] = {
    "file": "file filename filepath path imagepath imagefile imagefilename imagename imageindex image "
    "imageid img dicomid dicomfile dicompath fname imgname imgpath imageurl",
    "folder": "",
    "sop_instance_uid": "sopinstanceuid sopuid",
    "accession_number": "accessionnumber accession accessionno accessionnr accessionnum accno",
    "study_instance_uid": "studyinstanceuid studyuid",
}
_OTHERS: dict[Role, str] = {
    "patient": "patientid subjectid mrn patientnumber patientno patid pid patient subject",
    "split": "split subset partition set setid",
    "view": "viewposition view appa projection",
    "sex": "patientsex patientgender sex gender",
    "age": "patientage age",
    "date": "studydate examdate dateofstudy dateofexam examinationdate acquisitiondate date",
    "reader": "readerid radid annotatorid reader annotator rater radiologist reviewer observer labeller "
    "labeler createdbyid createdby completedby readby readername",
    "exclude": "exclude excluded skip skipped wascancelled unusable unreadable nondiagnostic",
    "ignore": "id no nr row index unnamed0 fold name patientname note notes comment comments remark remarks "
    "site indication history clinicalhistory reason x y w h width height xmin ymin xmax ymax "
    "rows columns frame",
}
NAMED = {name: role for role, names in (KEYS | _OTHERS).items() for name in names.split()}
KEY_NAMES = {name for name, role in NAMED.items() if role in KEYS}
# These need the right cells as well.
LISTS = terms("""
    findinglabels labels label labelname findings finding class classes classname category diagnosis
    diagnoses choice choices
""")
VALUES = {"value", "present", "presence", "answer"}
_STATUS = re.compile(r"(is|was)?(read|reviewed|done|labell?ed|annotated|finished)|.*(completed?|status)")
_BOOKKEEPING = {"id", "uid", "no", "nr", "number", "count", "date", "time", "timestamp", "at", "instance"}
_READER = re.compile(
    r"(?i)(?<![^\W_])((?:reader|rater|rad|radiologist|annotator|reviewer|observer|expert|read)"
    r"[ _.-]?(?:\d\d?|[a-e])|r\d\d?|consensus|final|adjudicated)(?![^\W_])"
)
_CHECKBOX = re.compile(r"(.+?)___(.+)|(.+) \(choice=(.+)\)")


def is_status(name: str) -> bool:
    return bool(_STATUS.fullmatch(plain(name)))


def is_bookkeeping(name: str) -> bool:
    said = words(name)
    return bool(said) and said[-1] in _BOOKKEEPING and said[-2:] != ["yes", "no"]


def split_reader(name: str) -> tuple[str, str]:
    """`Edema (reader 2)` is Edema, by reader2."""
    if found := _READER.search(name):
        return (name[: found.start()] + name[found.end() :]).strip(" _.-:()[]"), plain(found[1])
    return name, ""


def checkbox(name: str) -> tuple[str, ...]:
    """The field and choice of a REDCap checkbox, in a raw or labelled export. Empty for other columns."""
    found = _CHECKBOX.fullmatch(name)
    if found and found[1]:
        return found[1].lower(), found[2].lower()
    return (found[3], found[4]) if found else ()
