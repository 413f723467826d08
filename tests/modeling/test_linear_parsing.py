"""Work is counted in calls and turns of loops, which unlike seconds are the same on every run."""

import random
import sys
import tracemalloc
from functools import partial
from itertools import cycle, product
from pathlib import Path

import pytest
from hypothesis import example, given, settings
from hypothesis import strategies as st

import modeling_tscr
from datasets_scripts.lexicon.languages import starting_lexicon
from modeling_tscr import Catalogue, Item, TSCRTokenizer
from modeling_tscr import parsing_word_cache as word_cache
from modeling_tscr.catalogue_columns import ColumnType, column_type
from modeling_tscr.parsing_messages import Message
from modeling_tscr.parsing_typos import Typos
from modeling_tscr.parsing_words import fold

PACKAGE = str(Path(modeling_tscr.__file__).parent)
PEOPLE = [f"Ann {''.join(letters).title()}son" for letters in product(["ba", "ke", "li", "mo", "ru", "zy"], repeat=3)]
TITLES = ["Alien (1979)", "Dune (1984)", "Dune (2021)", "It (2017)", "Blades of Glory (2007)", "活着"]
NAMES = ["horror", "rom-com", "scary", "Alien", "Dune", '"Dune"', "it", "blades of glroy", "@1", "《活着》", PEOPLE[0]]
CUES = ["no", "not", "I love", "I hate", "but", "or", "with", "too", "anything but", "was bad", "remake", "不喜欢"]
CUES += ["under 90", "1k", "two", "from the 90s", "newest", "scratch that", "any genre", "start over", "yes", "too"]
MARKS = [",", ".", "?", "-", "(", "\n", "@", "1984"]
phrases = st.lists(st.sampled_from(NAMES) | st.sampled_from(CUES + MARKS), min_size=1, max_size=4).map(" ".join)


def tokenizer_of(titles, triples=(), ids=None):
    items = tuple(Item(str(id_), title) for id_, title in zip(ids or range(len(titles)), titles, strict=True))
    catalogue = Catalogue.from_triples(items, [(0, "genre", "horror"), *triples])
    return TSCRTokenizer(catalogue, starting_lexicon(catalogue))


@pytest.fixture(scope="module")
def films():
    cast = [(item, "star", person) for item, person in zip(cycle([0, 3, 4]), PEOPLE)]
    return tokenizer_of(TITLES, [(1, "genre", "romance"), (1, "genre", "comedy"), *cast])


def steps(action):
    monitoring, count = sys.monitoring, 0
    tool, events = monitoring.PROFILER_ID, monitoring.events

    def step(code, *_):
        nonlocal count
        count += code.co_filename.startswith(PACKAGE)

    monitoring.use_tool_id(tool, "steps")
    try:
        for event in (events.JUMP, events.CALL):
            monitoring.register_callback(tool, event, step)
        monitoring.set_events(tool, events.JUMP | events.CALL)
        action()
    finally:
        monitoring.set_events(tool, events.NO_EVENTS)
        monitoring.free_tool_id(tool)
    return count


def assert_linear(action, size):
    """The last third of the work is no more than the middle third. A first run fills the word caches."""
    actions = [partial(action, times * size) for times in (1, 2, 3)]
    for each in actions:
        each()
    short, middle, long = map(steps, actions)
    assert short > 0
    assert long - middle <= 1.02 * (middle - short)


def most_bytes_kept(action, inputs):
    """The most that stays allocated after any one of the calls."""
    kept = 0
    tracemalloc.start()
    try:
        for each in inputs:
            action(each)
            kept = max(kept, tracemalloc.get_traced_memory()[0])
    finally:
        tracemalloc.stop()
    return kept


@settings(max_examples=60)
@given(opening=phrases, phrase=phrases)
@example(opening="", phrase="horror")
@example(opening="no", phrase="horror")
@example(opening="I hate", phrase="rom-com with")
def test_a_repeated_phrase_takes_linear_work(films, opening, phrase):
    assert_linear(lambda count: films.mentions(f"so {opening} " + f"{phrase} " * count + "so"), 24)


@settings(max_examples=20)
@given(question=phrases, answer=phrases)
@example(question="Do you like horror", answer="no")
def test_a_chat_of_many_turns_takes_linear_work(films, question, answer):
    def read(count):
        # The numbers keep the messages from being read only once.
        turns = ((f"{question}? {count:03}{turn:03}", f"{answer}. {count:03}{turn:03}") for turn in range(count))
        films.mentions([Message(*pair) for texts in turns for pair in zip(("assistant", "user"), texts, strict=True)])

    assert_linear(read, 10)


@pytest.mark.parametrize(
    "phrase",
    ["sofa or", "a desk under {n},", "not {n} cm wide", "blue or", "washable", "cheapest", "{n} {n} hundred", "forget"],
)
@pytest.mark.parametrize("joint", [" ", " // ", " // scratch that // ", ". undo. "])
def test_limits_take_linear_work(furniture, chat, phrase, joint):
    def read(count):
        furniture.tokenizer.mentions(
            chat(joint.join(f"{phrase.format(n=count + n)} x{count}{n:03}" for n in range(count)))
        )

    assert_linear(read, 100)


def test_an_assistants_many_offers_take_linear_work(furniture, chat):
    assert_linear(lambda n: furniture.tokenizer.mentions(chat(">" + "under 500? " * n + "a or b. // yes")), 50)


@pytest.mark.parametrize("opening", ["", "no", "I love", "I changed my mind about"])
@pytest.mark.parametrize("pattern", ["{}", "{} or", '"Dune", {},'])
def test_a_list_of_different_people_takes_linear_work(films, opening, pattern):
    def read(count):
        mentions = films.mentions(" ".join([opening, *map(pattern.format, PEOPLE[:count])]))
        assert len(mentions) >= count

    assert_linear(read, 72)


def test_a_long_title_takes_linear_work():
    def read(count):
        title = "two " * count
        tokenizer_of([title]).mentions(title)

    assert_linear(read, 120)


@pytest.mark.parametrize("title", ["\u037a", "Muhammad \ufdfa", "あ\u309b"])
def test_a_title_with_a_letter_that_unfolds_into_spaces_is_found(title):
    assert [mention.entity for mention in tokenizer_of([title]).mentions(f'"{title}"')] == [title]


def test_a_long_id_does_not_slow_each_marker():
    def work(length):
        tokenizer = tokenizer_of(["Alien", "Dune"], ids=["1", "9" * length])
        tokenizer.mentions("@1 " * 2)
        return steps(lambda: tokenizer.mentions("@1 " * 200))

    assert work(500) <= 1.02 * work(5)


@pytest.mark.parametrize("sign", ["$", "kr$", "US$", "Rs€", "1.", "1 "])
def test_a_run_of_signs_is_judged_without_trying_every_way_to_cut_it(sign):
    """A pattern that does try them never returns."""
    assert column_type("a", [f"1{sign * 60}xyzzy is no currency"]) != ColumnType.NUMBER


def test_huge_words_are_not_kept(films):
    films.mentions("The first call builds the table of tpyos.")
    assert most_bytes_kept(films.mentions, (f"{number}{'Ж' * 100_000}" for number in range(10))) < 300_000


def test_a_long_chat_is_not_kept(films):
    films.mentions("活着, and the table of tpyos")
    assert most_bytes_kept(films.mentions, ["活" * 21_000]) < 500_000


@pytest.mark.parametrize("letters", ["abcdefgh", "ЖЩЮЯ", "\U00010400\U00010401", "ﷺﷻ"])
def test_folded_words_stay_within_the_bound(monkeypatch, letters):
    monkeypatch.setattr(word_cache, "MOST_BYTES", 100_000)
    draw = random.Random(0)
    words = ("".join(draw.choices(letters, k=draw.randint(10, 60))) for _ in range(3000))
    assert most_bytes_kept(fold, words) < 1.1 * word_cache.MOST_BYTES


def test_typos_stay_within_the_bound(monkeypatch):
    monkeypatch.setattr(word_cache, "MOST_BYTES", 200_000)
    words = [person.split()[1].lower() for person in PEOPLE[:40]]
    assert most_bytes_kept(Typos(words).near, map("".join, product(words, words))) < 1.1 * word_cache.MOST_BYTES


@given(st.lists(st.text("abß", max_size=50)))
def test_a_cache_that_keeps_starting_afresh_gives_what_its_function_does(words):
    cache = word_cache.WordCache(str.upper)
    with pytest.MonkeyPatch.context() as patch:
        patch.setattr(word_cache, "MOST_BYTES", 500)
        assert [cache[word] for word in words * 2] == [word.upper() for word in words * 2]
