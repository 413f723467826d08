"""Transformers loads a checkpoint's code once for each class, so the pipeline and the tokenizer share no types."""

import json

import tscr

TALK = """
import json, sys
from transformers import pipeline
recommend = pipeline("conversational-recommendation", model=sys.argv[1], device="cpu", trust_remote_code=True)
found, messages = [recommend.overview()], []
def say(*texts):
    for text in texts:
        messages.append({"role": "user", "content": text})
        messages.append(recommend.reply(messages, top_k=3))
say("hello", "a lamp", "tell me about the second", "why?", "is it in stock?", "the cheapest of them", "cheaper")
recommend.update_items([{"id": "1", "price": "5", "stock": 0}, {"id": "2", "description": "A brass lamp."}])
recommend.add_items([{"id": "new", "title": "Paper lamp", "price": 3, "sku": "ZX-99", "added": "2026-03-04"}])
recommend.remove_items(["3"])
say("under 2", "yes", "when was the first added?", "I'll take the first", "ZX-99", "where is my order?", "thanks")
print(json.dumps([*found, *messages, recommend.overview(), recommend.item("new")]))
"""
HIDDEN = "import sys; sys.modules.update(dict.fromkeys(['modeling_tscr', 'datasets_scripts', 'tscr']))"


def test_a_conversation_and_changes_go_the_same_without_the_package(python, tmp_path):
    rows = [
        {
            "id": n,
            "title": f"{kind} {'lamp' if n < 9 else 'rug'} {n}",
            "colour": ["Red", "Blue"][n % 2],
            "price": 20 + n,
        }
        | {"stock": 1 + n, "sku": f"AB-{100 + n}", "added": f"2025-01-{10 + n}", "url": f"https://example.com/{n}"}
        for n, kind in enumerate(["Desk", "Floor", "Wall"] * 4)
    ]
    tscr.train(items=rows, output_dir=tmp_path / "shop")
    own, remote = (
        json.loads(python("-c", start + TALK, tmp_path / "shop")) for start in ("import modeling_tscr", HIDDEN)
    )
    assert remote == own
    assert {turn.get("status") for turn in own} == {None, "ok", "answer", "no_match", "not_understood"}
