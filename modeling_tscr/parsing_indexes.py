"""All that is worked out from a catalogue and a lexicon, so that chats can be read."""

from functools import cached_property, partial
from typing import Self

from .catalogue import Catalogue
from .catalogue_facets import Facets
from .catalogue_features import title_words
from .catalogue_lookups import Groups
from .catalogue_revision import Revision
from .catalogue_things import Things
from .parsing_lexicon import Lexicon
from .parsing_linker import Linker
from .parsing_namesakes import Namesakes
from .parsing_polarity import Polarity
from .parsing_terms import Terms
from .parsing_vocabulary import Vocabulary
from .parsing_words import phrase_of


class Indexes:
    """Each part is built on first use, since training from a warm cache starts without them."""

    def __init__(self, catalogue: Catalogue, lexicon: Lexicon) -> None:
        self.catalogue, self.lexicon = catalogue, lexicon

    def __reduce__(self) -> tuple[type, tuple[Catalogue, Lexicon]]:
        """A copy starts afresh, since the caches of words cannot be pickled."""
        return type(self), (self.catalogue, self.lexicon)

    def changed(self, revision: Revision) -> Self:
        """The indexes of a changed catalogue. Each part that has been built follows the change, and stays built."""
        new, built = type(self)(revision.new, self.lexicon), vars(self).copy()
        if "terms" in built:
            new.terms = self.terms
        if "linker" in built:
            new.linker = self.linker.changed(revision)
        if "facets" in built:
            new.facets = self.facets.changed(revision)
        if "things" in built:
            new.things = self.things.changed(revision, new.facets.price_column)
        if "vocabulary" in built:
            new.vocabulary = self.vocabulary.changed(new.facets, new.things) or new.vocabulary
        if "polarity" in built:
            new.polarity = self.polarity.for_catalogue(new.catalogue, partial(_stands_alone, new.facets))
        if "word_polarity" in built:
            new.word_polarity = self.word_polarity.for_catalogue(new.catalogue)
        if "by_stem" in built:
            new.by_stem = revision.entities_by(self._stems, self.by_stem)
        if "by_title_word" in built:
            new.by_title_word = revision.items_by(title_words, self.by_title_word)
        return new

    def prepare_for_changes(self, has_evidence: bool) -> None:
        """Build the parts that only changes read, and that take too long to be built by one."""
        _ = self.catalogue.graph.places, self.linker.names.by_key, has_evidence and self.by_title_word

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
        return Things(self.catalogue, self.terms, self.facets.price_column)

    @cached_property
    def vocabulary(self) -> Vocabulary:
        return Vocabulary(self.facets, self.things, self.terms, self.lexicon)

    @cached_property
    def namesakes(self) -> Namesakes:
        return Namesakes(self.linker.names, self.lexicon.cues)

    @cached_property
    def polarity(self) -> Polarity:
        """For names."""
        return Polarity(self.lexicon.cues, self.catalogue, partial(_stands_alone, self.facets))

    @cached_property
    def word_polarity(self) -> Polarity:
        """For the words of a request, which are judged as entities are."""
        return Polarity(self.lexicon.cues, self.catalogue)

    @cached_property
    def by_stem(self) -> Groups[str, int]:
        """The places of the entities whose names have each stem."""
        return Revision.whole(self.catalogue).entities_by(self._stems, Groups())

    @cached_property
    def by_title_word(self) -> Groups[str, int]:
        return Revision.whole(self.catalogue).items_by(title_words, Groups())

    def _stems(self, name: str) -> set[str]:
        return set(map(self.terms.stem, phrase_of(name).split()))


def _stands_alone(facets: Facets, node: int) -> bool:
    column = facets.column_of(node)
    return not facets.catalogue.is_item(node) and (column is None or facets.is_single(column))
