import json

import numpy as np
import pandas as pd


def test_prints_clusters_rules_and_baselines(cli):
    result = cli("rules", "zoo", "--folds", 2, "--max-features", 5)
    assert result.exit_code == 0
    for text in "Stand-ins", "THEN mammal", "All features", "Decision tree", "Held out", "beats shuffled":
        assert text in result.stdout


def test_json_holds_the_promised_keys(cli):
    result = json.loads(cli("rules", "wine", "--max-features", 3, "--folds", 3, "--json").stdout)
    assert len(result["features"]) == 3 and result["found_signal"] is True
    assert result["trivial_score"] == 1 / 3 and 0.8 < result["held_out_score"] < result["score"]
    assert all(rule["rule"].startswith("IF ") for rule in result["rules"])


def test_every_rule_is_printed_and_noise_earns_none_a_high_precision(cli, tmp_path):
    rng = np.random.default_rng(0)
    pd.DataFrame(rng.normal(size=(300, 12))).add_prefix("x").assign(label=np.arange(300) % 2).to_csv(tmp_path / "t.csv")
    assert max(rule["low"] for rule in json.loads(cli("rules", tmp_path / "t.csv", "--json").stdout)["rules"]) < 0.5
    printed = cli("rules", "vehicle", "--folds", 0, "--max-rules", 18).stdout
    assert printed.count(" THEN ") == 18 and "ELSE " in printed and "Random forest" in printed


def test_a_table_of_more_than_5000_columns_is_taken(cli, tmp_path):
    X = pd.DataFrame(np.random.default_rng(0).normal(size=(80, 5100)).round(2)).add_prefix("x")
    X.assign(label=X.x77 > 0).to_csv(tmp_path / "t.csv", index=False)
    result = cli("rules", tmp_path / "t.csv", "--folds", 0, "--json", "--out", tmp_path / "out")
    assert json.loads(result.stdout)["features"] == ["x77"] and (tmp_path / "out/report.html").exists()
