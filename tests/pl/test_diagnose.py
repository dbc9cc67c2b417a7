"""pl.diagnose."""

import numpy as np
from pl.plots import analysed, stored

import tissuedyn as td


def one_line(texts):
    return [" ".join(text.get_text().split()) for text in texts]


def test_diagnose_writes_every_answer_by_its_whole_question():
    ax, table = td.pl.diagnose(analysed()), stored("diagnose")
    questions, types = one_line(ax.get_yticklabels()), one_line(ax.get_xticklabels())
    marks = {
        (types[x], questions[y]): text.get_text() for text in ax.texts[: len(table)] for x, y in [text.get_position()]
    }
    words = {"yes": "Yes", "no": "No", "cannot tell": "?"}
    assert marks == {(row.cell_type, row.question): words[row.answer] for row in table.itertuples()}


def test_diagnose_says_what_to_do_after_a_no(fitted):
    fitted.obs["dividing"] = np.random.default_rng(0).random(fitted.n_obs) < 0.04
    td.tl.fit(fitted, ["Fibroblast"], patient_key="patient")
    td.tl.diagnose(fitted)
    fault = td.get.diagnose(fitted).query("answer == 'no'").iloc[0]
    assert f"Next, for Fibroblast: {fault['next_step']}" in " ".join(one_line(td.pl.diagnose(fitted).texts))
