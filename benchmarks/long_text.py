"""Seconds of processor time to read long, repetitive chats, and the memory that stays in use afterwards.

    python benchmarks/long_text.py [--dataset redial --data_dir DIR] [--characters 280000] [--only "one genre"]

Each chat is read at a quarter of the length too. A `growth` near 4 is linear, and one near 16 is quadratic.
"""

import argparse
import gc
import json
import time
import tracemalloc
from collections.abc import Callable, Iterable, Iterator, Sequence
from functools import partial
from itertools import cycle
from pathlib import Path

from datasets_scripts import fit_tokenizer, load_corpus
from modeling_tscr import TSCRTokenizer
from modeling_tscr.parsing_messages import MAX_CHARACTERS, Chat, Message

_REQUESTS = 20


def repeated(pieces: Iterable[str], characters: int) -> Iterator[str]:
    """The pieces over and over, while they fit with a space between them."""
    for piece in cycle(pieces):
        characters -= len(piece) + 1
        if characters < 0:
            return
        yield piece


def one_message(pieces: Sequence[str], characters: int, opening: str = "") -> Chat:
    return [Message("user", opening + " ".join(repeated(pieces, characters - len(opening))))]


def many_messages(pieces: Sequence[str], characters: int) -> Chat:
    return list(map(Message, cycle(("assistant", "user")), repeated(pieces, characters)))


def after_list(tokenizer: TSCRTokenizer, text: str, characters: int) -> Chat:
    """A list, and then messages that all differ, so that none is read only once."""
    shown = Message("assistant", "", tuple(tokenizer.item_ids[:5]), "ok")
    return [shown, *(Message("user", f"{x} {number}x") for number, x in enumerate(repeated([text], characters)))]


def chats(tokenizer: TSCRTokenizer) -> dict[str, Callable[[int], Chat]]:
    """Kinds of chat, each made from a number of characters."""
    names = tokenizer.reader.linker.names.values()
    people = [name.phrase for name in names if name.entities and name.length > 1]
    shared = next(name.phrase for name in names if name.equals > 1 and not name.entities)
    return {
        "one genre": partial(one_message, ["horror"]),
        "refused people": partial(one_message, people, opening="no "),
        "a shared title and people": partial(one_message, [f'"{shared}", {person},' for person in people]),
        "titles": partial(one_message, [item.title for item in tokenizer.catalogue]),
        "negations": partial(one_message, ["not horror but"]),
        "markers": partial(one_message, [f"@{id_}" for id_ in tokenizer.item_ids]),
        "Chinese": partial(one_message, ["我不喜欢《活着》"]),
        "one word of accents": lambda characters: [Message("user", "a" + "\u0301\u0316" * (characters // 2 - 1))],
        "short messages": partial(many_messages, ["Do you like horror?", "no"]),
        "references to a list": partial(after_list, tokenizer, "not the first, 2 or 3, or it but newer than that one,"),
        "questions about a list": partial(after_list, tokenizer, "how long is the second"),
    }


def huge_word(number: int) -> str:
    """As long as a chat may be, in a letter that takes four bytes and has a lower case."""
    return str(number).ljust(MAX_CHARACTERS, "\U00010400")


def new_words(number: int) -> str:
    return " ".join(f"w{number}x{place}" for place in range(5_000))


def seconds(tokenizer: TSCRTokenizer, chat: Chat) -> float:
    tokenizer.mentions("This takes the place of the last chat.")
    gc.collect()
    start = time.process_time()
    tokenizer.mentions(chat)
    return time.process_time() - start


def megabytes_kept(tokenizer: TSCRTokenizer, request: Callable[[int], str]) -> float:
    """The most that stays allocated after any one in a row of numbered requests."""
    kept = 0
    tracemalloc.start()
    for number in range(_REQUESTS):
        tokenizer.mentions(request(number))
        gc.collect()
        kept = max(kept, tracemalloc.get_traced_memory()[0])
    tracemalloc.stop()
    return round(kept / 1e6, 1)


def main() -> None:
    parser = argparse.ArgumentParser(description=__doc__, formatter_class=argparse.RawTextHelpFormatter)
    parser.add_argument("--dataset")
    parser.add_argument("--data_dir", type=Path)
    parser.add_argument("--characters", type=int, default=280_000)
    parser.add_argument("--only", nargs="+", metavar="CHAT", help="the kinds of chat to time (default: all)")
    args = parser.parse_args()

    tokenizer = fit_tokenizer(load_corpus(args.dataset, args.data_dir))
    tokenizer.mentions("The first word to be looked up builds the table of tpyos.")
    # A collection that walks all of torch's objects takes longer than a chat does, and would hide the growth.
    gc.freeze()
    for kind, chat in chats(tokenizer).items():
        if args.only and kind not in args.only:
            continue
        short, full = (seconds(tokenizer, chat(size)) for size in (args.characters // 4, args.characters))
        print(json.dumps({"chat": kind, "seconds": round(full, 2), "growth": round(full / short, 1)}), flush=True)
    for kind, request in {"one huge word": huge_word, "new words": new_words}.items():
        print(json.dumps({f"requests of {kind}": _REQUESTS, "megabytes kept": megabytes_kept(tokenizer, request)}))
    gc.unfreeze()  # or Triton reports its frozen objects as leaks at exit


if __name__ == "__main__":
    main()
