"""All that is worked out from a catalogue and a lexicon, so that chats can be read."""

from functools import cached_property

from .catalogue import Catalogue
from .catalogue_facets import Facets
from .catalogue_things import Things
from .parsing_lexicon import Lexicon
from .parsing_linker import Linker
from .parsing_namesakes import Namesakes
from .parsing_polarity import Polarity
from .parsing_terms import Terms
from .parsing_vocabulary import Vocabulary


class Indexes:
    """Each part is built on first use, since training from a warm cache starts without them."""

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon) -> None:
        self.catalogue, self.lexicon = catalogue, lexicon

    def __reduce__(self) -> tuple[type, tuple[Catalogue, Lexicon]]:
        """A copy starts afresh, since the caches of words cannot be pickled."""
        return type(self), (self.catalogue, self.lexicon)

    @cached_property
    def linker(self) -> Linker:
        return Linker(self.catalogue, self.lexicon)

    @cached_property
    def facets(self) -> Facets:
        return Facets(self.catalogue, self.lexicon.limits)

    @cached_property
    def terms(self) -> Terms:
        return Terms(self.lexicon.requests)

    @cached_property
    def things(self) -> Things:
        return Things(self.catalogue, self.terms)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.facets, self.things, self.terms, self.lexicon)

    @cached_property
    def namesakes(self) -> Namesakes:
        return Namesakes(self.linker.names, self.lexicon.cues)

    @cached_property
    def polarity(self) -> Polarity:
        """For names."""
        return Polarity(self.lexicon.cues, self.catalogue, self._stands_alone)

    @cached_property
    def word_polarity(self) -> Polarity:
        """For the words of a request, which are judged as entities are."""
        return Polarity(self.lexicon.cues, self.catalogue)

    def _stands_alone(self, node: int) -> bool:
        column = self.facets.column_of(node)
        return not self.catalogue.is_item(node) and (column is None or self.facets.is_single(column))
