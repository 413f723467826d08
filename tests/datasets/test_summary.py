import json

import pytest

from tscr.cli import main


def chat(number, offer="Try Emma", **listed):
    said = [("customer", f"Order {number}: some satire?"), ("agent", offer), ("customer", "Thanks"), ("agent", "Bye")]
    messages = [{"role": role, "content": text} for role, text in said]
    messages[1] |= listed
    return json.dumps({"id": f"c{number}", "messages": messages}) + "\n"


@pytest.fixture
def check(tmp_path, capsys):
    def run(files, *options):
        for name, text in ({"items.csv": "id,title,genre\n1,Emma,satire\n2,Beloved,\n"} | files).items():
            (tmp_path / name).write_text(text)
        status = main(["check-data", "--data_dir", str(tmp_path), "--roles", "customer=user,agent=assistant", *options])
        return status, *capsys.readouterr()

    return run


FILES = {
    "train.jsonl": "".join(map(chat, range(8))) + chat(8, "See @77, a@b2.example") + chat(9, items=["2", "99"]),
    "test.jsonl": chat(3) + chat(10),
    "graph.tsv": "55\tgenre\tsatire\n",
}


def test_the_facts_are_counted_and_unknown_ids_are_listed_and_not_refused(check):
    status, printed, _ = check(FILES, "--json")
    facts = json.loads(printed)
    assert (status, facts["dialogues"], facts["messages"], facts["targets"]) == (0, 12, 48, 11)
    assert facts["share_of_messages_with_a_link"] == 23 / 48
    assert facts["commonest_links"] == {
        "items": [{"name": "Emma", "messages": 10}, {"name": "Beloved", "messages": 1}],
        "entities": [{"name": "satire", "messages": 12}],
    }
    assert facts["unknown_ids"] == {"count": 3, "examples": ["99", "77", "55"]}
    assert facts["items_without_edges"] == {"count": 1, "examples": ["2"]}
    assert facts["dialogues_in_two_splits"] == {"count": 1, "examples": ["c3 (train) = c3 (test)"]}


def test_the_same_facts_are_printed_as_text(check):
    printed = " ".join(check(FILES)[1].split())
    assert "Targets: 11 (8 train, 1 validation, 2 test)" in printed and "Unknown ids: 3: 99, 77, 55" in printed


def test_a_log_with_no_targets_gets_a_message_that_names_its_file(check):
    status, printed, errors = check({"dialogues.jsonl": "".join(chat(number, "Sorry") for number in range(9))})
    assert (status, printed) == (1, "")
    assert "dialogues.jsonl: there are no targets" in errors


def test_a_large_log_is_linked_in_part_and_says_so(check, monkeypatch):
    monkeypatch.setattr("datasets_scripts.summary._MOST_MESSAGES", 100)
    files = {"dialogues.jsonl": "".join(map(chat, range(99))) + chat(99, "@77", items=["1", "2"])}
    facts = json.loads(check(files, "--json")[1])
    assert (facts["linked_one_dialogue_in"], facts["messages"], facts["unknown_ids"]["count"]) == (4, 400, 1)
    assert facts["targets"] == pytest.approx(101, abs=1)
    assert "an estimate" in check(files)[1]
