"""Model-written patterns for comparisons that give no number."""

from .parsing_line import pattern
from .parsing_patterns_talk import BE, NOT

# An adjective leads to the comparatives for more of it and for less.
ADJECTIVES = {
    adjective: pair
    for adjectives, pair in {
        "expensive pricey pricy dear costly steep premium upmarket much": ("pricier", "cheaper"),
        "cheap affordable inexpensive economical reasonable budget": ("cheaper", "pricier"),
        "big large huge bulky massive spacious roomy": ("bigger", "smaller"),
        "small tiny little compact cramped poky": ("smaller", "bigger"),
        "wide broad": ("wider", "narrower"),
        "narrow slim": ("narrower", "wider"),
        "tall high": ("taller", "lower"),
        "low": ("lower", "taller"),
        "long lengthy thick": ("longer", "shorter"),
        "short thin": ("shorter", "longer taller"),
        "deep": ("deeper", "shallower"),
        "shallow": ("shallower", "deeper"),
        "heavy": ("heavier", "lighter"),
        "light lightweight portable": ("lighter", "heavier"),
        "old ancient dated": ("older", "newer"),
        "new recent modern young": ("newer", "older"),
        "far": ("further", "closer"),
        "close near": ("closer", "further"),
        "loud noisy": ("louder", "quieter"),
        "quiet": ("quieter", "louder"),
        "strong boozy alcoholic": ("stronger", "weaker"),
        "weak": ("weaker", "stronger"),
    }.items()
    for adjective in adjectives.split()
}
_ADJECTIVE, _DEGREE = "|".join(ADJECTIVES), r"(?:(?:quite|way|far|much|a bit|a little|all|really|very|still|rather) )"
GRADED = pattern(
    rf"(?:too|less|least|{NOT} {_DEGREE}?(?:be )?(?:as|so|that)|nothing (?:as|so|that)"
    rf"|# {BE} {_DEGREE}+) (?P<less>{_ADJECTIVE})",
    rf"# {BE} {_DEGREE}*(?:a bit|a little|a tad|rather|still|kinda) (?P<excess>{_ADJECTIVE})",
    rf"(?:more|most) (?P<more>{_ADJECTIVE})|(?P<enough>{_ADJECTIVE}) enough",
)
SAYINGS = {
    "cheaper": pattern(
        rf"(?:out of|over|above|beyond|outside) (?:my|our|the) (?:budget|price range|range|league)|{NOT} afford"
        rf"|overpriced|over budget|beat (?:the|that) price",
        r"(?:spend|pay|costs?|costing|for) (?:\S+ ){0,2}?less|less money|save (?:some )?money|easier on the \w+"
        r"|便 宜|太 贵",
    ),
    "pricier": pattern(r"(?:spend|pay|costs?|costing) (?:\S+ ){0,2}?more|higher end|step up|fancier|posher|贵 一"),
    "lighter": pattern(r"weighs? (?:\S+ ){0,2}?less"),
    "biggest": pattern(r"roomiest"),
    "bigger": pattern(r"roomier|more room"),
    "oldest": pattern(r"(?:came out|released|made|published|written) first"),
    "newest": pattern(r"(?:came out|released|made|published|written) last"),
    "shorter": pattern(r"thinner|quicker"),
}
BARE = pattern(
    r"(?P<less>too (?:many|high|much)|(?:less|fewer|lower|slower)(?: \w+)? than #|(?:under|below) #)"
    r"|(?P<better>beats? #|better than #)|(?:more|higher|faster|bigger)(?: \w+)? than #|(?:over|above) #"
    r"|too (?:few|low)"
)
PREPOSITIONS = ("after", "before", "post", "pre", "prior to")
BETWEEN_NAME = ("the", "a", "of", "in", "on", "is", "s", "that", "bit", "highly", "to")
UP = pattern(
    r"more|higher|better|bigger|larger|longer|greater|faster|extra|stronger|highest|most|best|top|longest|biggest"
    r"|largest|greatest|fastest|(?:above|over)(?= #)"
)
DOWN = pattern(
    r"less|fewer|lower|smaller|shorter|worse|lowest|least|fewest|smallest|shortest|worst|(?:below|under)(?= #)"
)
