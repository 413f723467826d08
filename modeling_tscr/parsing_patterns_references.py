"""Model-written patterns for the words that point at items of a list."""

import re

from .parsing_line import pattern
from .parsing_patterns_talk import BE, ITEM_NOUNS, NOT, NOUN

_ANY = r"(?:[^\s.,?]+ )"
ORDINALS = {
    word: place
    for words in (
        "first second third fourth fifth sixth seventh eighth ninth tenth",
        "1st 2nd 3rd 4th 5th 6th 7th 8th 9th 10th",
    )
    for place, word in enumerate(words.split())
} | {"top": 0, "last": -1, "final": -1, "bottom": -1, "latter": -1, "former": 0, "penultimate": -2}
NUMBERS = {
    word: number
    for words in ("one two three four five six seven eight nine ten", "一 二 三 四 五 六 七 八 九 十")
    for number, word in enumerate(words.split(), 1)
} | {"couple": 2, "two": 2, "两": 2}
_NUMBER = rf"(?:[0-9]{{1,2}}|{'|'.join(NUMBERS)})"
_ON_LIST = (
    r"(?: (?:on|in|from|of) (?:the|your|that|this) list| you (?:showed|listed|suggested|mentioned|gave)(?: me)?)?"
)
_THE = r"(?:(?:the|that|this|your|those|these) )"
POSITION = pattern(
    rf"{_THE}?(?P<end>first|top|last|bottom|final) (?P<count>[2-9]|two|three|four|five|couple){NOUN}?{_ON_LIST}",
    rf"{_THE}?(?P<next_to_last>(?:second|next|2nd) (?:to |from (?:the )?)?(?:last|bottom)|last but one){NOUN}?",
    rf"{_THE}?(?:(?P<middle>middle){NOUN}|(?:{ITEM_NOUNS}) (?:in|at) the (?P<where>middle|top|bottom|end))",
    rf"{_THE}?(?:very )?(?P<ordinal>{'|'.join(ORDINALS)})(?P<noun>{NOUN})?{_ON_LIST}",
    rf"{_THE}?(?:(?P<label>numbers?|num|nos?|nr|options?|items?|choice|pick|result) (?:\. )?)?(?P<number>{_NUMBER})",
    rf"(?:第 (?P<chinese>{_NUMBER})|(?P<chinese_last>最 后 一))(?: [个款部本家件台项])?",
)
ARTICLE = re.compile(_THE)
BETWEEN_POSITIONS = re.compile(r"(?:, ?)?(?:and|or|vs|versus|nor|to|with|n|plus)?(?: \.)?")
BEFORE_SUBJECT = re.compile(
    r"(?:(?:and|so|ok|but) )?(?:(?:how|wh\w+)(?: \w+){0,4} )?(?:is|s|was|are|does|do|did|has|whats|hows|whos)"
)
CHAIN = re.compile(r"(?:(?:(?:and|or|to|n|vs) )?(?:\d|one|two|three|four|five)(?: |$))+")
COMPARISON = re.compile(r"(?:under|over|below|above|least|most|up to|max|around|rated|size)$")
AFTER_AMOUNT = re.compile(r"or (?:more|less|fewer|so|better|higher|above)|and (?:up|above|over)|of us")
# After an ordinal, these make a phrase that points at nothing.
NO_POSITION = pattern(
    r"(?:list|world|times?|hand|class|floor|person|century|date|day|night|year|month|week|weekend|minute|half|few"
    r"|decade"
    r"|of the (?:range|line)|of all|notch|end|quality|shelf|drawer|bunk|edition|thought|thoughts|chance|degree"
    r"|grade|grader|gen|generation|birthday|anniversary|home|flat|house|baby|child"
    r"|(?:man|men|woman|women|people|king|queen)|in (?:a|the) \w+|name"
    r"|\d+|ten|twenty|thirty|long|longer|longest|all|at least|more than|over|for years)"
)
PARTICLES = ("off", "up", "away")
BEFORE_NO_POSITION = re.compile(r"(?:^| )(?:an?|my|our|his|her|their|its|at|on|to|will|would|can|should|ll|every|per)$")
BEFORE_NUMBER = re.compile(
    r"(?:^|(?:^| )(?:like|liked|love|loved|hate|hated|seen|read|watched|about|between|compare"
    r"|than|of|not|vs|versus|to|take|with|drop|remove|skip|lose|ditch|scrap|as|s|except|but|nix|wrote|directed|designed"
    r"|made|on|in|bin|from|prefer|for|rid of|describe|rule out|keep|cheaper|better))$"
)
# After one of these, a number is an amount unless more shows that it is a position.
BEFORE_AMOUNT = re.compile(r"(?:^| )(?:to|with|for|from|in|on|of|between|about|take|s|is|are|has|than|as)$")
AFTER_NUMBER = re.compile(
    rf"$|(?:and|n|or|vs|versus|{BE}|looks?|sounds?|seems?|please|pls|but|though|then|have|has|come|comes|costs?|weighs?"
    rf"|about|got|get|a|an|the|in|on|with|to|only|both|i|made|any|{NOT}|does|did|cheaper|more|from|available|like"
    rf"|off|out|it|already|either|no|for|at|stack|compare)(?: |$)"
)
ONE = pattern(r"(?:that|this) (?:same )?(?:one|item|option|film|movie|book|place|model|product)", r"[这那] [个款部本]")
IT = pattern(r"it|its|that|thats|this|它")
THEM = pattern(
    rf"(?:(?:any|all|either|each|both|one|every one) of )?"
    rf"(?:(?:those|these|the) (?P<size>[2-9]|two|three|four|five)(?! \d)|(?:those|these)(?: ones| {ITEM_NOUNS})?"
    rf"|them|they|em"
    rf"|the above|(?:this|that) (?:lot|list|bunch)|the (?:list|lot|bunch)|your (?:list|suggestions|picks))(?: all"
    rf"| both)?",
    r"(?<=which )ones|all (?:five|5)|each one|both|each|their|[这那] 些|它 们",
)
# With one of these, "it" is another item than the one that the message singles out.
TWO_ITEMS = pattern(
    r"(?:it|that|this)(?: one)? (?:\S+ ){0,3}(?:than|vs|versus|compared?|side by side)|compare (?:it|that|this)"
)
WHOLE_LIST = pattern(r"all|any|five|5|list")
TAKING = pattern(r"(?:take|buy|have|with|like|about|much is) the")
NEEDS_LIST = pattern(
    r"the (?:first|second|third|fourth|fifth|last) one|^tell me about the (?:first|second|third)(?= [.?]|$)"
)
NONE_OF = pattern(r"(?:none|neither|any|all) of (?:those|these|them|em)")
DESCRIBED = pattern(
    rf"(?:the|that|this) (?P<before>{_ANY}{{1,3}}?)one",
    r"the (?P<noun>\w+)(?= [.,?]|$| please| then)",
    rf"(?:the|that) one (?:with|from|by|in|about|starring|for|at|that costs) (?P<after>{_ANY}{{0,2}}[^\s.,?]+)",
)
# With one of these, a superlative is about the whole catalogue.
IN_CATALOGUE = pattern(
    r"(?:you|u) (?:ve )?(?:have|got|sell|stock|do|offer|carry|can find)|have you|overall|available|sort\w*|first"
    r"|in (?:the|your) (?:whole |entire )?(?:shop|store|catalog\w*|range|collection)|of all time|possible|ever"
)
