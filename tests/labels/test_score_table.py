import pytest

from monai_siaug.errors import SiaugError
from monai_siaug.labels.score_table import read_scores
from monai_siaug.params.labels import Labels
from tests.labels.conftest import targets


@pytest.fixture
def scores(tmp_path):
    def scores(content, **settings):
        (tmp_path / "scores.csv").write_text(content)
        return targets(read_scores(tmp_path / "scores.csv", Labels(**settings)))

    return scores


@pytest.mark.parametrize(
    "content",
    [
        "accession,version,Effusion,Kerley\nA,2,0.25,1\nB,2,5e-1,\n",
        "file;effusion_score;Probability (Kerley)\na;0,25;100 %\nb;0,50;n/a\n",
        "file,finding,confidence\na,Effusion,0.25\na,Kerley,1\nb,effusion,.5\n",
        "path,status,message,model,Effusion,Effusion_positive,Kerley\n"
        "a,ok,,m,0.9,1,0\nc,error,cut short,m,,,\nb,ok,,m,0.5,1,\na,ok,,m,0.25,0,1\n",
    ],
)
def test_scores_are_read_under_our_names(scores, content):
    assert scores(content, findings=["Kerley"]) == {"Kerley": [1, -9], "Pleural Effusion": [0.25, 0.5]}


@pytest.mark.parametrize(
    ("content", "message"),
    [
        ("file,Mass\na,high\n", "row 2.*not a number"),
        ("file,Mass\na,0.1\na,0.2\n", "rows 2 and 3"),
        ("file,Mass,Mass score\na,1,0.9\n", "several columns"),
        ("file,output\na,0.9\n", r"labels\.rename"),
    ],
)
def test_unclear_scores_are_refused(scores, content, message):
    with pytest.raises(SiaugError, match=message):
        scores(content)
