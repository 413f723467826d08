"""TG-ReDial (Zhou et al., 2020): Chinese dialogues in CRSLab's format, with a part of CN-DBpedia as the graph."""

from dataclasses import replace
from pathlib import Path

from datasets_scripts.corpus import Corpus

from .crslab import read_crslab
from .download import Source, require

_VRICR = "https://raw.githubusercontent.com/zxd-octopus/VRICR/c7f7cc5dcda884c463140d5c1a928f332b563620/data/TG_c2"
SOURCES = (
    Source(f"{_VRICR}/train_data.json", "646445dcb43e8d4e18335ce0cc4502f080f3931a"),
    Source(f"{_VRICR}/valid_data.json", "6730445961165e7c03b839b6bb7bcefbffbcdd72"),
    Source(f"{_VRICR}/test_data.json", "a31d61449a01f6bc56a3dca5bd0cad7e52707a13"),
    Source(f"{_VRICR}/cn-dbpedia.txt", "9707997b7a6997baa5dcd487c3f4f988ecf8b856"),
    Source(f"{_VRICR}/entity2id.json", "e926ce570d3878c5d67e2944db2eaa223e763cc4"),
    Source(f"{_VRICR}/movie_ids.json", "4c35299f780d6763eb02891eb76e3607f4f12cb6"),
)
_CREDITS = (
    "Dialogues and catalogue: TG-ReDial (Zhou et al., 2020), Apache-2.0",
    "Graph: CN-DBpedia, through VRICR, under its own terms",
)


def read_tg_redial(folder: Path) -> Corpus:
    """Read a folder with the files of `SOURCES`."""
    require(SOURCES, folder)
    return replace(read_crslab(folder), name="tg-redial", credits=_CREDITS)
