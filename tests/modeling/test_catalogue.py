import pytest

from datasets_scripts.lexicon.languages import starting_lexicon
from modeling_tscr import Catalogue, Item
from modeling_tscr.catalogue_names import NameResolver

FACTS = ["sci-fi", "C", "C++", "J. K. Simmons", "Pen\u00e9lope Cruz", "Common (rapper)"]


@pytest.mark.parametrize(
    ("typed", "meant"),
    [
        ("C", "C"),
        ("c++", "C++"),
        ("J.K. Simmons", "J. K. Simmons"),
        ("PENE\u0301LOPE CRUZ", FACTS[4]),
        ("penelope  cruz", FACTS[4]),
        ("Common", "Common (rapper)"),
        ("Science Fiction", "sci-fi"),
        ("Alien", None),
        ("Simmons", None),
        ("?", None),
    ],
)
def test_a_name_resolves_to_the_entity_whose_spelling_is_nearest(typed, meant):
    catalogue = Catalogue.from_triples([Item("1", "Alien")], [(0, "fact", fact) for fact in FACTS])
    node = NameResolver(catalogue, starting_lexicon(catalogue)).entity(typed)
    assert (node and catalogue.names[node]) == meant


def test_a_chats_state_does_not_depend_on_what_was_read_before(tokenizer):
    chat = [{"role": "user", "content": text} for text in ("no horror", "I loved Halloween", "I hated Jaws")]
    first = tokenizer.state(chat)
    for other in (chat[::-1], chat[1:], "horror is fine"):
        tokenizer.state(other)
        assert tokenizer.state(chat) == first != tokenizer.state(other)
