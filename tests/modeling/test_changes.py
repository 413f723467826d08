import copy
import math
from concurrent.futures import ThreadPoolExecutor
from decimal import Decimal

import numpy as np
import pandas as pd
import pytest

from modeling_tscr.catalogue_features import Evidence
from modeling_tscr.checkpoint_privacy import PRIVATE, PUBLIC
from tscr.checkpoints.folder import load_pipeline


@pytest.fixture
def shop(furniture):
    """Changes never reach the model and tokenizer that a pipeline had, so a shallow copy is a pipeline of its own."""
    return copy.copy(furniture)


@pytest.fixture
def films(cinema):
    return copy.copy(cinema)


def ids(results):
    return [result["id"] for result in results]


def test_a_price_holds_at_the_next_request(shop, furniture):
    assert ids(shop("a sofa under 500")) == ["s5"]
    shop.update_items([{"id": "s2", "Price (EUR)": "€7.50"}, {"id": "s5", "price_(eur)": "1,299"}])
    (result,) = shop("a sofa under 500")
    assert (result["id"], result["fields"]["price_(eur)"], result["fields"]["colour"]) == ("s2", 7.5, ["Black"])
    assert ids(shop("the cheapest sofa")) == ["s2", "s1", "s5", "s3", "s4"]
    assert ids(furniture("a sofa under 500")) == ["s5"]


def test_a_former_price_puts_an_item_on_sale_and_none_clears_it(shop):
    shop.update_items([{"id": "s2", "old_price": 3000}, {"id": "s1", "old_price": None}])
    assert ids(shop("a sofa on sale")) == ["s2"]
    assert "old_price" not in shop.item("s1")["fields"]


@pytest.mark.parametrize(("column", "none", "some"), [("available", False, "yes"), ("stock", 0, 5)])
def test_stock_needs_no_column_beforehand(shop, column, none, some):
    shop.update_items([{"id": "s5", column: none}])
    assert not shop.item("s5")["available"]
    assert "s5" not in ids(shop("a sofa"))
    shop.update_items([{"id": "s5", column: some}])
    assert "s5" in ids(shop("a sofa"))


def test_a_rating_moves_an_item_up(films):
    assert ids(films("Hello"))[0] == "4"
    films.update_items([{"id": 6, "rating": 9.9, "votes": "2,000,000"}])
    assert ids(films("Hello"))[0] == "6"


def test_a_new_title_and_category_replace_the_old_ones(films):
    films.update_items([{"id": 3, "title": "Quokka Quest", "aliases": "Der Keller", "genre": "comedy"}])
    mentions = films.tokenizer.mentions('"The Cellar", Quokka Quest and Der Keller')
    assert [mention.item_id for mention in mentions] == ["3", "3"]
    assert "3" in ids(films("only comedies"))
    assert "3" not in ids(films("no comedies"))
    assert "3" in ids(films("nothing with Mia Sorel")) and "3" not in ids(films("nothing with Tom Varga"))


def test_a_removed_item_is_understood_and_never_offered(shop, tmp_path):
    shop.remove_items(["s5"])
    shop.remove_items(["s5"])
    shop.save_pretrained(tmp_path)
    for each in (shop, load_pipeline(str(tmp_path))):
        assert "s5" not in ids(each("a compact sofa", top_k=99))
        assert ids(each("a sofa", exclude=["s5"], candidates=["s5", "s1"])) == ["s1"]
        assert each([{"role": "user", "content": "", "items": ["s5"]}])
        assert not each.item("s5")["available"]


def test_a_removed_item_comes_back_as_it_was_or_as_a_new_one(shop):
    before = shop.item("s5")
    shop.remove_items(["s5", "d1"])
    shop.update_items([{"id": "s5"}])
    shop.add_items([{"id": "d1", "title": "Pine desk", "Price (EUR)": 5}])
    assert shop.item("s5") == before
    fresh = {"id": "d1", "title": "Pine desk", "description": "", "fields": {"price_(eur)": 5}, "available": True}
    assert shop.item("d1") == fresh


def test_a_data_frame_adds_changes_and_clears(shop):
    shop.update_items(pd.DataFrame({"id": ["s1", "new"], "title": ["Linen sofa", "Tiny sofa"], "rating": [None, 4.0]}))
    assert ("rating" in shop.item("s1")["fields"], shop.item("new")["fields"]) == (False, {"rating": 4})


@pytest.mark.parametrize(
    ("row", "message"),
    [
        ({"id": "s2", "Price (EUR)": "call us"}, "holds numbers, and 'call us' is something else"),
        ({"id": "s2", "Price (EUR)": True}, "holds numbers"),
        ({"id": "s2", "Price (EUR)": [5, "six"]}, "holds numbers"),
        ({"id": "s2", "Price (EUR)": math.nan}, "is nan"),
        ({"id": "s2", "Price (EUR)": Decimal("NaN")}, "is NaN"),
        ({"id": "s2", "Price (EUR)": "NaN"}, "is NaN"),
        ({"id": "new", "title": "New", "Price (EUR)": math.inf}, "is inf"),
        ({"id": "s2", "Price (EUR)": -1}, "negative"),
        ({"id": "s2", "rating": math.nan}, "is nan"),
        ({"id": "s2", "washable": "perhaps"}, "holds yes or no"),
        ({"id": "s2", "available": "perhaps"}, "holds yes or no"),
        ({"id": "s2", "colour": {"name": "Red"}}, "Give text"),
        ({"id": ["s2"]}, "Give text"),
        ({"id": "s2", "title": None}, "no title"),
        ({"id": "nowhere", "rating": 1}, "no title, and its id 'nowhere' is not in the catalogue"),
        ({"rating": 1}, "no id"),
        ({"id": "s1"}, "'s1' is also"),
    ],
)
def test_a_bad_row_changes_nothing(shop, furniture, row, message):
    with pytest.raises(ValueError, match=f"Row 2: .*{message}"):
        shop.change_items([{"id": "s1", "rating": 1}, row], ["s3"])
    assert (shop.tokenizer, shop.model) == (furniture.tokenizer, furniture.model)


@pytest.mark.parametrize(("given", "message"), [(["s1", "nowhere"], "Unknown item id 'nowhere'"), ("s1", "list of")])
def test_an_unknown_id_cannot_be_removed(shop, given, message):
    with pytest.raises(ValueError, match=message):
        shop.remove_items(given)
    assert shop.item("s1")["available"]


def test_a_change_is_seen_only_after_its_callback_has_returned(shop):
    with pytest.raises(ZeroDivisionError):
        shop.change_items([], ["s1"], lambda: 1 / 0)
    seen = []
    shop.change_items([], ["s1"], lambda: seen.append(shop.item("s1")["available"]))
    assert (seen, shop.item("s1")["available"]) == ([True], False)


def test_every_model_takes_changes(recommend):
    recommend = copy.copy(recommend)
    first, second, *_ = ids(recommend("Hello"))
    recommend.change_items([{"id": first, "available": "no"}], [second])
    assert {first, second}.isdisjoint(ids(recommend("Hello", top_k=999)))


def test_a_price_or_a_removal_leaves_every_tensor_as_it_is(shop, furniture):
    shop.change_items([{"id": "s1", "Price (EUR)": 1, "weight_kg": 2, "available": False}], ["s2"])
    old, new = (each.model.state_dict(keep_vars=True) for each in (furniture, shop))
    assert all(new[name] is tensor for name, tensor in old.items())


def test_cheap_sofas_do_not_turn_covers_into_sofas(shop, tmp_path):
    shop.update_items([{"id": f"s{n}", "Price (EUR)": 45} for n in range(1, 6)])
    shop.add_items([{"id": "new", "title": "Pine desk", "Price (EUR)": 99}])
    shop.save_pretrained(tmp_path)
    for each in (shop, load_pipeline(str(tmp_path))):
        assert sorted(ids(each("a sofa under 50"))) == ["s1", "s2", "s3", "s4", "s5"]


def test_matching_follows_a_description(catalogue_checkpoint):
    recommend = load_pipeline(str(catalogue_checkpoint))
    first, second = recommend.tokenizer.item_ids[40:42]
    recommend.update_items([{"id": first, "description": "A quokka goes spelunking."}])
    assert ids(recommend("quokka spelunking"))[0] == first
    recommend.update_items([{"id": first, "description": None}, {"id": second, "description": "Spelunking quokka."}])
    found = ids(recommend("quokka spelunking", top_k=3))
    assert found[0] == second and first not in found


def test_a_reworded_item_keeps_what_was_learnt_and_loses_its_old_facts(plus_checkpoint):
    recommend = load_pipeline(str(plus_checkpoint))
    old, catalogue = recommend.model, recommend.tokenizer.catalogue
    node = int(old.evidence.popularity[0, :, 0].argmax())
    genres = {len(catalogue) + catalogue.graph.places[name] for name in catalogue[node].fields["genre"]}
    recommend.update_items([{"id": catalogue[node].id, "title": "Quokka Quest", "genre": None}])
    before, after = (model.evidence.by_kind() for model in (old, recommend.model))
    assert node in before[Evidence.LIFT].columns
    np.testing.assert_equal(tuple(after[Evidence.LIFT]), tuple(before[Evidence.LIFT]))
    sources = [{*cells.rows[cells.columns == node]} for cells in (before[Evidence.GRAPH], after[Evidence.GRAPH])]
    assert genres <= sources[0] and sources[1] and genres.isdisjoint(sources[1])
    assert recommend.model.networks[0].items.id_embeddings.weight is old.networks[0].items.id_embeddings.weight


def test_a_public_model_becomes_private_and_the_old_one_does_not(furniture):
    recommend = copy.deepcopy(furniture)
    old = recommend.model
    old.config.data_privacy = recommend.tokenizer.data_privacy = PUBLIC
    recommend.update_items([{"id": "s1", "Price (EUR)": 900}])
    assert recommend.data_privacy == PUBLIC
    recommend.update_items([{"id": "s1", "Price (EUR)": 901}])
    assert (recommend.data_privacy, old.data_privacy) == (PRIVATE, PUBLIC)


def test_requests_in_other_threads_see_whole_changes(shop):
    def reprice(price):
        rows = [{"id": id_, "Price (EUR)": price} for id_ in ("d1", "d2", "d3")]
        shop.update_items([*rows, {"id": f"n{price}", "title": "Pine desk", "Price (EUR)": 5000}])

    def prices(_):
        return [result["fields"]["price_(eur)"] for result in shop("a desk under 1000")]

    reprice(100)
    with ThreadPoolExecutor(3) as readers, ThreadPoolExecutor(2) as writers:
        seen, written = readers.map(prices, range(150)), writers.map(reprice, range(101, 121))
        assert len(list(written)) == 20
        assert all(found == found[:1] * 3 and found for found in seen)
