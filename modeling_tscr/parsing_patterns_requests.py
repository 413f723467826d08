"""Model-written patterns for the parts of a request that the catalogue may lack."""

import re

from .parsing_line import pattern

# What follows one of these is a name, if it has a capital. After a `title` cue, a strange word is one too.
NAMING = pattern(
    r"(?P<title>loved|liked|enjoyed|adored|seen|saw|watched|finished|similar to|called"
    r"|(?P<person>fan of|by|starring|directed by)"
    r"|(?:just|i|ve) read|(?:more|something|anything|films?|movies?|books?) like|favou?rite \S+ is)",
    r"love|like|with|from|have|got|stock|sell|carry|want|need|for|is|any|an?|me|about|read|watch",
)
IN_NAME = frozenset(("the", "of", "a", "and", "in", "on", "at", "to", "for", "de", "van", "s"))
_FILLERS = r"(?:(?:and|so|ok|okay|but|also|hey|hi|btw|by the way|um|oh|sorry|quick question|anyway|,|\.) )*"
_TASKS = "explain|write|translate|calculate|solve|define|summari[sz]e|spell|convert"
OPEN_QUESTION = pattern(
    rf"^{_FILLERS}(?:what|who|how|when|where)s?(?! done it)",
    rf"^{_FILLERS}(?:why|is|are|was|does|do|did|can|could|will)",
    rf"^{_FILLERS}(?:please )?(?:{_TASKS}|teach|tell)",
)
TASK = pattern(rf"^{_FILLERS}(?:please |(?:can|could) you )?(?:{_TASKS})")
STATEMENT = pattern(
    rf"^{_FILLERS}(?:i|im|my|we|our|it|its|he|she|the \S+ (?:is|was|are)|(?:you|ur|youre)(?! (?:got|have)))"
)
PROBLEM = pattern(r"(?:how|where) (?:do|can|should|could|would) (?:i|we|you)|^(?:my|our|i have|we have|i m|im|i am)")
# A message that only gives a purpose asks for something too.
NEED = pattern(
    r"^(?:\S+ ){0,3}(?:for|to(?! (?:an?|the|my) )|near|with)(?= \S)",
    r"films?|movies?|books?|novels?|stories|(?:it s|its|is|# s|#) for",
)
BEFORE_THING = pattern(
    r"(?:need|want|like|sell|have|stock|(?:^|you |u )got|carry|me|after|buy|recommend|suggest|offer|(?:looking"
    r"|searching"
    r"|shopping) for)(?: an?| any| some)?(?: good| nice)?",
    r"(?:^|(?<=[.,?] )|(?<=there ))(?:an?|any|some)|(?:what|how) about(?: an?| some)?",
)
AFTER_THING = re.compile(r"$|(?:for|with|in|to|that|please|under|at|by|from|on|and|or|too|here|as)(?: |$)")
# These need not be in a catalogue for a request to be met.
VAGUE = frozenset(
    """
gift gifts present presents random treat special popular new decent cool fun bestseller bestsellers fancy browse
shopping mood weekend evening night birthday christmas anniversary everyday basic standard normal regular place
somewhere anywhere start tonight today favourite classic yes dunno stay
written directed starred acted
""".split()  # noqa: SIM905
)
