"""The SDK's own client, against the real command."""

import json
import os
import subprocess
import sys
from functools import partial

import pytest
from anyio.from_thread import start_blocking_portal
from mcp import Client, StdioServerParameters

from tscr.checkpoints.folder import load_pipeline

pytestmark = pytest.mark.slow


@pytest.fixture(scope="module")
def session(shop_checkpoint):
    """Calls a method of a client, and waits for it."""
    arguments = ["-m", "tscr", "mcp", str(shop_checkpoint)]
    client = Client(StdioServerParameters(command=sys.executable, args=arguments, env=dict(os.environ)))
    with start_blocking_portal() as portal, portal.wrap_async_context_manager(client):
        yield lambda method, *arguments: portal.call(partial(getattr(client, method), *arguments))


@pytest.fixture
def call(session):
    def structured(tool, **arguments):
        result = session("call_tool", tool, arguments)
        assert not result.is_error and json.loads(result.content[0].text) == result.structured_content
        return result.structured_content

    return structured


def test_there_are_three_typed_tools_that_only_read(session):
    tools = session("list_tools").tools
    assert [tool.name for tool in tools] == ["search_items", "get_item", "get_filters"]
    assert all(tool.annotations.read_only_hint and tool.output_schema and tool.description for tool in tools)


def test_the_tools_give_the_pipelines_answers(call, shop_checkpoint):
    recommend, text = load_pipeline(str(shop_checkpoint)), "the cheapest desk under 300, not red"
    found = call("search_items", query=text)
    keys = ("id", "title", "because", "fields")
    assert found["items"] == [{key: item[key] for key in keys} for item in recommend(text, top_k=5)]
    assert found["items"][0]["id"] == "d2" and {"price under 300", "colour not Red"} <= {*found["understood"]["limits"]}
    assert call("get_item", id="s3") == recommend.item("s3") and call("get_filters") == recommend.overview()


@pytest.mark.parametrize(
    ("filters", "ids"),
    [
        ([{"column": "price", "max": 120}], {"d3", "t/1 é?"}),
        ([{"column": "Price", "min": 280, "max": 900}], {"d1", "d2", "s1"}),
        ([{"column": "colour", "any_of": ["grey", "RED"]}], {"s1", "t2", "d3"}),
        ([{"column": "category", "any_of": ["Desks"]}, {"column": "colour", "none_of": ["Black"]}], {"d1", "d3"}),
        ([{"column": "washable", "equals": True}], {"s1"}),
        ([{"column": "washable", "equals": False}, {"column": "price", "min": 1000}], {"s2"}),
    ],
)
def test_filters_give_just_the_items_in_stock_that_are_known_to_meet_them(call, filters, ids):
    found = call("search_items", filters=filters, top_k=50)
    assert {item["id"] for item in found["items"]} == ids and found["matches"] == len(ids)
    assert found["blocking_filters"] == found["blocking_limits"] == []


def test_filters_and_exclude_narrow_a_query_and_a_named_item_gives_its_id(call):
    found = call("search_items", query="under 300", filters=[{"column": "colour", "any_of": ["Black"]}], exclude=["d2"])
    assert [item["id"] for item in found["items"]] == ["t/1 é?"]
    assert call("search_items", query="I loved the Oak desk")["named"] == [{"id": "d1", "title": "Oak desk"}]


def test_an_empty_result_says_what_blocks(call):
    sofas, cheap = {"column": "category", "any_of": ["Sofas"]}, {"column": "price", "max": 50}

    def blocking(**arguments):
        found = call("search_items", **arguments)
        assert found["items"] == []
        return [each["column"] for each in found["blocking_filters"]], found["blocking_limits"]

    assert blocking(filters=[sofas, cheap]) == (["price"], [])
    assert blocking(query="under 100", filters=[sofas]) == (["category"], ["price under 100"])
    assert blocking(query="under 50", filters=[sofas]) == ([], ["price under 50"])
    assert blocking(filters=[cheap, {"column": "colour", "any_of": ["Blue"]}]) == (["price", "colour"], [])


@pytest.mark.parametrize(
    ("tool", "arguments", "cause"),
    [
        ("search_items", {"filters": [{"column": "cost", "max": 5}]}, "They are 'price'"),
        ("search_items", {"filters": [{"column": "colour", "none_of": ["Gray"]}]}, "'Grey'"),
        ("search_items", {"filters": [{"column": "colour", "max": 5}]}, "any_of or none_of"),
        ("search_items", {"filters": [{"column": "price"}]}, "min or max"),
        ("search_items", {"filters": [{"column": "price", "min": 9, "max": 5}]}, "above its `max`"),
        ("search_items", {"filters": [{"column": "price", "under": 5}]}, "under"),
        ("search_items", {"query": "a desk", "max_price": 5}, "no argument 'max_price'"),
        ("search_items", {"top_k": 51}, "top_k"),
        ("get_item", {"id": "nope"}, "Unknown item id 'nope'"),
    ],
)
def test_a_mistake_gets_an_error_that_says_how_to_mend_it(session, tool, arguments, cause):
    result = session("call_tool", tool, arguments)
    assert result.is_error and cause in result.content[0].text


def test_it_prints_nothing_unasked_and_ends_with_its_input(shop_checkpoint):
    done = subprocess.run([sys.executable, "-m", "tscr", "mcp", shop_checkpoint], input=b"", capture_output=True)
    assert (done.returncode, done.stdout) == (0, b"")
