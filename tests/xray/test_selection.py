import pytest
from pydicom import uid

from monai_siaug.xray import read_header
from monai_siaug.xray.header import header_of
from monai_siaug.xray.selection import skip_reason, view_skip_reason
from tests.xray.files import image, item

pytestmark = pytest.mark.filterwarnings("ignore:Invalid value for VR")
CAPTURE = {"SOPClassUID": uid.SecondaryCaptureImageStorage, "ConversionType": "WSD"}


def reason(**tags):
    return skip_reason(header_of(image(**tags))) or ""


@pytest.mark.parametrize(
    "tags",
    [
        {},
        {"Modality": "OT", "BodyPartExamined": "", "ViewPosition": ""},
        {"Modality": "dx", "BodyPartExamined": "Thorax", "ViewPosition": "p.a."},
        {"Modality": "XRAY", "BodyPartExamined": "CHSET", "ViewPosition": "AP SUPINE"},
        {"BodyPartExamined": "PORT CHEST"},
        {"BodyPartExamined": "CHEST_ABDOMEN"},
        {"ViewPosition": ["PA", "LL"]},
        {"ViewPosition": "PA", "SeriesDescription": "Lateral", "PatientOrientation": ["A", "F"]},
        {"ViewCodeSequence": item(CodeMeaning="postero-anterior")},
        {"ViewCodeSequence": item(CodeValue="272479007"), "ProtocolName": "Chest lateral"},
        {"SeriesDescription": "Chest PA", "ProtocolName": "Chest lateral"},
        {"PresentationIntentType": "FOR PRESENTATION", "ImageType": ["DERIVED", "PRIMARY", "POST_PROCESSED"]},
        {"ImageType": ["ORIGINAL", "PRIMARY"], "SeriesDescription": "Chest AP, CAD, O2 mask"},
        CAPTURE | {"SeriesDescription": "view: PA", "ImageType": ["DERIVED", "SECONDARY"]},
        CAPTURE | {"SeriesDescription": "Secondary Capture", "SamplesPerPixel": 3},
        CAPTURE | {"ConversionType": "DF", "BurnedInAnnotation": "YES"},
    ],
    ids=str,
)
def test_kept(tags):
    assert not reason(**tags)


@pytest.mark.parametrize(
    ("tags", "expected"),
    [
        ({"Modality": "CT", "BodyPartExamined": "CHEST"}, "modality CT"),
        ({"BodyPartExamined": "Left hip"}, "body part LEFT HIP"),
        ({"BodyPartExamined": "Épaule"}, "body part"),
        ({"BodyPartExamined": "MAIN"}, "body part"),
        ({"SeriesDescription": "Mr Doe, Knie a.p."}, "(body part KNIE)"),
        ({"AnatomicRegionSequence": item(CodeMeaning="Thoracic spine")}, "body part"),
        ({"AnatomicRegionSequence": item(CodeValue="T-D8700", CodeMeaning="Ręka")}, "body part HAND"),
        ({"ViewPosition": "LL"}, "frontal"),
        ({"ViewPosition": "L"}, "frontal"),
        ({"ViewCodeSequence": item(CodeMeaning="left lateral")}, "frontal"),
        ({"ViewCodeSequence": item(CodeValue="399173006", CodeMeaning="vasen")}, "LEFT LATERAL"),
        ({"ViewPosition": "UNKNOWN", "ViewCodeSequence": item(CodeValue="R-10232")}, "RIGHT LATERAL"),
        ({"AcquisitionDeviceProcessingDescription": "CHEST, LATERAL"}, "frontal"),
        ({"SeriesDescription": "Chest PA and lateral", "ProtocolName": "W034 Chest Lat."}, "frontal"),
        ({"SeriesDescription": "Chest 2 views", "PatientOrientation": ["A", "F"]}, "frontal"),
        ({"PresentationIntentType": "FOR PROCESSING"}, "raw"),
        ({"SOPClassUID": uid.DigitalXRayImageStorageForProcessing}, "raw"),
        ({"SOPClassUID": uid.SegmentationStorage}, "mask"),
        ({"SeriesDescription": "lung_mask"}, "mask"),
        ({"ImageType": ["DERIVED", "SECONDARY", "SCREEN SAVE"]}, "screen capture"),
        ({"Manufacturer": "Lunit Inc.", "ImageType": ["ORIGINAL", "PRIMARY"]}, "program's result"),
        ({"SeriesDescription": "Chest PA Bone Suppression"}, "program's result"),
        (CAPTURE | {"SeriesDescription": "KI-Ergebnis"}, "program's result"),
        (CAPTURE | {"SeriesDescription": "Résultats"}, "program's result"),
        (CAPTURE | {"SamplesPerPixel": 3, "SourceImageSequence": item(Rows=1)}, "program's result"),
        (CAPTURE | {"BurnedInAnnotation": "YES"}, "screen capture"),
        (CAPTURE | {"ConversionType": "SD"}, "document"),
        (CAPTURE | {"Manufacturer": "monai-siaug", "ViewPosition": "PA"}, "our own"),
    ],
    ids=str,
)
def test_skipped(tags, expected):
    assert expected in reason(**tags)


def test_descriptions_in_common_languages():
    laterals = """Chest LL|Chest Lat.|ChestLat|W Chest Lat|CHEST_LAT_2|Chest 2 views - Lateral|Thorax seitlich
        |Thorax seitl. links|Thorax de profil|Tórax perfil|TORACE L.L.|Torace latero-laterale|Thorax lateraal
        |Klatka piersiowa boczne|Боковая проекция|胸部侧位|胸部 側面|흉부 측면|Thorax schräg"""
    frontals = """Chest PA and lateral|Chest PA/LAT|Chest with lateral|CXR + LAT|Thorax p.a./seitl.
        |Thorax 2 Ebenen|Thorax face décubitus dorsal|胸腹部
        |Thorax face + profil|Face|Au pied du lit|Tórax frente y perfil|Tórax PA e perfil|Torace P-A e L-L
        |胸部正侧位|Bilateral ribs|Chest, latest|TB screening|Chest bed side|Tórax AP decúbito supino|L"""
    assert [said for said in laterals.split("|") if "frontal" not in reason(SeriesDescription=said)] == []
    assert [said for said in frontals.split("|") if reason(SeriesDescription=said)] == []


def test_views_of_label_tables():
    assert not any(map(view_skip_reason, ["AP", "PA", "Frontal", "F", "", "unknown", "AP Supine"]))
    others = ["Lateral", "L", "l", "LL", "AP LLD", "AP AXIAL", "RAO", "XTABLE LATERAL", "seitlich", "Profil"]
    assert all(map(view_skip_reason, others))


def test_exported_samples(real_data):
    folder = real_data / "exports"
    files = [*folder.glob("untagged-laterals/*"), *folder.glob("ai-capture-and-raw/images/*")]
    kept = sorted(file.name for file in files if not skip_reason(read_header(file)))
    assert kept == [f"{number}_film.dcm" for number in range(8)]
