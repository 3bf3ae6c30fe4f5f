import json

from membench_assets_tests.grading.attempts import label


def test_calibration_on_golds_and_on_a_file_of_wrong_answers(project, judge, golds, answers_file):
    project.config["judges"] = {"j": judge.settings}
    vague = answers_file("vague.jsonl", dict.fromkeys(golds, "Something of the kind"))

    def rates(*arguments, exit_code=0):
        result = project.cli("calibrate", "--wrong", vague, "--format", "json", *arguments, exit_code=exit_code)
        return [(row["metric"], row["value"], row["n"], row["n_scored"]) for row in json.loads(result.stdout)]

    judge.script.say = lambda reply: reply.startswith("Something") and label("CORRECT")
    assert rates("--sample", 20) == [
        ("false_reject_rate", 0, 20, 20),
        ("false_accept_rate", 0, 20, 20),
        ("false_accept_rate", 1, 20, 20),
    ]
    assert rates("--sample", 25, "--max-calls", 0, exit_code=1)[2] == ("false_accept_rate", 1, 25, 20)
    assert len(judge.requests) == 60

    judge.script.say = lambda _: label("CORRECT")
    project.config["judges"]["j"] |= {"model": "openai:always-yes"}
    assert [value for _, value, *_ in rates("--sample", 5)] == [0, 1, 1]
    assert "100.0 [" in project.cli("calibrate", "--sample", 5).stdout
