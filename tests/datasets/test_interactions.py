import pytest
from hypothesis import given
from hypothesis import strategies as st

from datasets_scripts import corpus_of
from datasets_scripts.corpus import HISTORY_LENGTH

ITEMS = [(letter, f"Model {letter}") for letter in "abcdefgh"]
# These rows are the newest, and so are held out.
LAST = [{"user_id": "last", "item_id": item} for item in "abc"]


def chosen(rows, **options):
    """What the first customer is taken to like."""
    corpus = corpus_of(items=ITEMS, interactions=[{"user_id": 1} | row for row in rows] + LAST, **options)
    histories = [row["messages"] for row in corpus.dialogues["train"] if row["customer"] == 0]
    return "".join(label for history in histories for step in history for label in step["labels"])


def rows(column, *pairs):
    return [{"item_id": item, column: value} for item, value in pairs]


@pytest.mark.parametrize(
    ("log", "liked"),
    [
        (rows("rating", ("a", 5), ("b", 1), ("c", "4,5"), ("d", 3), ("e", None)), "ace"),
        (rows("rating", ("a", 10), ("b", 5), ("c", 7)), "ac"),
        (rows("event", ("a", "Purchase"), ("b", "add_to_cart"), ("a", "RETURNED"), ("c", "impression")), "b"),
        (rows("event", ("a", "view"), ("a", "purchase"), ("b", "remove_from_cart"), ("c", "download")), "ac"),
        (rows("quantity", ("a", 2), ("b", 1), ("a", -2)), "b"),
        (rows("session_id", ("a", 1), ("a", 1), ("b", 1), ("a", 2)), "aba"),
        (rows("event", ("a", "view"), ("gone", "view")), "a"),
    ],
)
def test_a_low_rating_a_return_and_what_it_undoes_are_no_likes(log, liked):
    assert chosen(log) == liked


def test_an_unknown_event_is_refused_until_the_user_says_what_it_means():
    log = rows("event", ("a", "Kauf"), ("b", "Kauf"), ("b", "Retoure"))
    with pytest.raises(ValueError, match=r"`interactions`, row 1: the event 'kauf' .* --events kauf=like"):
        chosen(log)
    assert chosen(log, events="Kauf=like,Retoure=dislike") == "a"


def test_every_row_that_is_not_used_is_counted():
    log = [
        *LAST,
        {"user_id": "", "item_id": "a"},
        {"user_id": 1, "item_id": "z"},
        {"user_id": 1, "item_id": "a", "rating": 0},
    ]
    note = corpus_of(items=ITEMS, interactions=log).readings["interactions"]["(rows)"]
    assert [part[:11] for part in note.split("; ")] == ["3 of 6 are ", "1 have no u", "1 are low r", "1 name an i"]


@pytest.mark.parametrize(
    ("log", "message"),
    [
        ([{"item_id": "a"}], "user_id or session_id"),
        ([{"user_id": 1, "item_id": f"x{n}"} for n in range(3)], "row 1: most rows name an item that is not in"),
        ([{"user_id": n, "item_id": "a"} for n in range(9)], "too few customers chose more than one item"),
        ([row | {"rating": "good"} for row in LAST], "row 1: the rating 'good' is not a number"),
    ],
)
def test_a_log_that_cannot_be_learnt_from_is_refused_with_the_cause(log, message):
    with pytest.raises(ValueError, match=message):
        corpus_of(items=ITEMS, interactions=log)


@given(st.lists(st.integers(0, 2), min_size=6, max_size=90).flatmap(lambda x: st.permutations([*enumerate(x)])))
def test_each_row_is_a_label_once_after_only_earlier_rows_and_the_newest_are_held_out(log):
    table = [{"Customer ID": user, "Product": time, "createdAt": 1_700_000_000 + time} for time, user in log]
    corpus = corpus_of(items=[(n, f"Model {n}") for n in range(len(log))], interactions=table)
    labels = {}
    for name, split in corpus.dialogues.items():
        for history in split["messages"]:
            times = [int(step["items"][0]) for step in history]
            assert times == sorted(times) and len(times) <= HISTORY_LENGTH
            assert len({dict(log)[time] for time in times}) == 1
        labels[name] = sorted(int(x) for history in split["messages"] for step in history for x in step["labels"])
    assert labels["train"] + labels["validation"] == list(range(len(log)))
    assert labels["train"] and labels["validation"]
