"""tl.predict_group."""

import numpy as np
from sklearn.metrics import roc_auc_score

import tissuedyn as td


def test_predict_group_scores_unseen_and_new_patients(trial):
    truth = trial.obs.groupby("patient", observed=True)["response"].first()
    trial.obs.loc[trial.obs["patient"].cat.codes >= 44, "response"] = np.nan
    td.tl.predict_group(trial, "response", n_repeats=2)
    result = trial.uns["osdr"]["predict_group"]
    scores, summary = result["scores"].set_index("patient"), result["summary"]
    assert ((summary["lower"] <= summary["auc"]) & (summary["auc"] <= summary["upper"])).all()
    assert result["auc"] > 0.6
    new = scores[scores["group"].isna()]
    assert len(new) == 16
    assert roc_auc_score(truth[new.index] == "Responder", new["dynamics"]) > 0.6
