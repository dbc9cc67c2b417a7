"""pl.diagnose."""

from pl.plots import analysed, stored

import tissuedyn as td


def test_diagnose_writes_every_answer_by_its_figure():
    *texts, caveat = [" ".join(text.get_text().split()) for text in td.pl.diagnose(analysed()).texts]
    assert [text.lower() for text in texts[::2]] == stored("diagnose")["answer"].tolist()
    assert texts[1::2] == stored("diagnose")["figure"].tolist()
    assert caveat == "Assumes a steady state: death is mean division."
