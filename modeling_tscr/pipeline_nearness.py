"""Asks the sentence encoder how near a word that no item has is to the catalogue."""

from collections.abc import Sequence
from enum import Enum

import torch
from torch import Tensor
from torch.utils.weak import WeakIdKeyDictionary

from .modeling_sentences import end_to_end
from .pipeline_edition import Edition

# Things from all walks of life. Each encoder has its own scale, so a word is measured against these.
_STRANGERS = """
volcano mortgage trombone penguin algebra tractor vaccine lipstick submarine parliament broccoli helicopter marathon
dinosaur passport telescope guitar insurance glacier spaghetti
""".split()  # noqa: SIM905
_NEAR_DEVIATIONS, _SAME_DEVIATIONS = 2.5, 4.5
# What a whole catalogue may be of. No item of a wine shop need call itself a wine.
_SUBJECTS = [
    line.split()
    for line in """\
laptop notebook computer pc ultrabook machine
phone smartphone mobile handset
camera
television tv telly
headphones earphones headset earbuds
wine bottle drink vino plonk
coffee beans roast blend
book novel read reading paperback
film movie
game boardgame
toy
furniture
clothes clothing outfit wear menswear womenswear
shoes shoe footwear pair trainers sneakers
jewellery jewelry
apartment flat rental accommodation stay place property holiday vacation home house
hotel room stay accommodation lodging place
restaurant food meal dinner lunch place
recipe meal dish food dinner lunch
car vehicle motor
bicycle bike cycle
plant houseplant
job work position role vacancy
course class lesson
tour trip holiday vacation
music album record song""".splitlines()
]
# The vectors of those words for each encoder, and how near the strangers are to each catalogue's vectors.
_probes, _levels = WeakIdKeyDictionary(), WeakIdKeyDictionary()


class Nearness(Enum):
    SUBJECT = "what all the items are"
    SAME = "another word for some item"
    NEAR = "like some item"
    FAR = "like none"


@torch.inference_mode()
def nearness(words: Sequence[str], edition: Edition) -> list[Nearness]:
    """Without an encoder, every word is far."""
    encoder, matcher = (getattr(edition.model, name, None) for name in ("sentences", "matcher"))
    if not (words and encoder and matcher):
        return [Nearness.FAR] * len(words)

    def embedded(texts: Sequence[str]) -> Tensor:
        prompt = edition.tokenizer.prompts.get("query", "")
        return encoder.embed(*end_to_end(edition.tokenizer.spell([prompt + text for text in texts])))

    def nearest(vectors: Tensor) -> Tensor:
        return (matcher.vectors.float() @ vectors.T).amax(dim=0) + vectors @ matcher.centre.float()

    if encoder.encoder not in _probes:
        _probes[encoder.encoder] = embedded([*_STRANGERS, *(group[0] for group in _SUBJECTS)])
    strangers, subjects = _probes[encoder.encoder].to(matcher.vectors.device).split([len(_STRANGERS), len(_SUBJECTS)])
    if matcher.vectors not in _levels:
        _levels[matcher.vectors] = nearest(strangers)
    own, others = nearest(embedded(words)), _levels[matcher.vectors]
    closest = (subjects @ matcher.centre.float()).topk(2).indices.tolist()
    subject = {word for place in closest for word in _SUBJECTS[place]}

    def of(word: str, deviations: float) -> Nearness:
        if {word, word.removesuffix("s")} & subject:
            return Nearness.SUBJECT
        if deviations > _SAME_DEVIATIONS:
            return Nearness.SAME
        return Nearness.NEAR if deviations > _NEAR_DEVIATIONS else Nearness.FAR

    return list(map(of, words, ((own - others.mean()) / others.std()).tolist(), strict=True))
