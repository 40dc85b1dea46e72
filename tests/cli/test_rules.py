import json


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
