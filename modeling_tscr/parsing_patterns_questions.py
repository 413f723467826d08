"""Model-written patterns for questions about items."""

import re

from .parsing_line import pattern

QUESTION = pattern(
    r"(?:^|(?<=[.,?] ))(?:(?:and|so|ok|okay|but|also|hmm+|wait|oh|um|sorry|cool|nice|great|right|thanks|out of #) )*"
    r"(?:what|whats|who|whos|whose|how|hows|when|where|wheres|which|why|is|are|was|were|does|did|do (?:#|i|we)"
    r"|has(?! to)|have #|can #"
    r"|will|would #|can (?:i|we|you)(?! (?:see|have|get|show|find|give|do)))",
    r"tell me|(?:details?|info|information|specs?|more) (?:on|about|for|of)|describe|explain|compare|difference"
    r"|versus|vs",
    r"(?:know|wondering|curious|remind me|ask) (?:\S+ )?(?:about|if|whether|what|who|how|when|which)|\?|which"
    r"|how \w+ (?:is|are)|(?:link|url|picture|pic|photo|image)s? (?:to|of|for) #",
    r"多 少|吗|什 么|怎 么 样|介 绍|哪",
)
YES_OR_NO = pattern(
    r"(?:^|(?<=[.,?] ))(?:(?:and|so|ok|but|also) )*(?:is|are|was|were|does|do|did|has(?! to)|have(?! to)|can|will"
    r"|would)"
)
WHICH = pattern(r"which|wich|whichever|# or #|what(?: s| is|s)? the|who(?: s| has|s)|what one|哪")
WISH_OF_IT = pattern(r"# (?:but|only|in|with|without)|more")
PART = pattern(r"how \w+ (?:is|are) the (?P<part>\w+) (?:on|of|in) #")
DENIAL = re.compile(r"(?:without|no|not|free (?:of|from)|(?:# |ones )(?:don|doesn|aren|isn) ?t)(?: \w+){0,2}$")
# This gives an example, and asks for no facts.
KNOWS_IT = pattern(r"(?:have|did) (?:you|u) (?:ever )?(?:seen?|watch(?:ed)?|read|tr(?:y|ied)) #")
THAN = pattern("than")
SORT = pattern(r"(?:sort|order|rank|arrange) #")
DESCENDING = pattern(r"descending|high(?:est)? to low(?:est)?")
HAVE_IT = pattern(r"(?:you|u) (?:have|got|sell|stock|carry) (?:the )?#(?= [.?]|$)")
WHAT_ABOUT = pattern(r"^(?:ok |okay |, )*(?:(?:and )?(?:what|how) about|and|same for)")
TELL_ME = pattern(r"tell me|details?|info|information|specs?|describe|compare|know more|hear (?:more|about)|介 绍")
# Before a superlative, these make it stand for an item.
POINTS_AT_NEXT = re.compile(
    r"(?:like|similar to|about|than|take|go with|on|for|directed|wrote|does|^how \w+ (?:is|s))$"
)
# Words of a question that ask for nothing.
ASIDE = pattern(
    r"remind|sorry|exactly|roughly|actually|curious|wondering|quick question|listed|say|says|again|each|list"
)
# Words that name a column in a limit, but seldom in a question.
LOOSE_NAMES = frozenset("free made make took where kind space last time when after before other others short".split())  # noqa: SIM905
ALL_SIZES = ("size", "sizes", "dimension", "dimensions")
MAKERS = ("design", "writ", "produc")
PLACES_OF_ORIGIN = ("country", "region", "origin", "city", "area", "location", "town", "district", "address")
MADE_OF = pattern(r"made (?:of|from|out of)")
MATERIALS = ("material", "fabric", "ingredient")
WHO_MADE = pattern(
    r"who(?:s| s| is| was)? (?:made|makes|wrote|did|built|produces|behind|the maker|# by|are # by)|who are # by"
    r"|by whom|whose"
)
WHY = pattern(r"why|how come|what makes")
BEST = pattern(
    r"best|better|(?:would|do|d) you (?:\S+ )?(?:pick|choose|recommend|go|buy|get|suggest)|should i|favou?rite"
)
OVERVIEW = pattern(
    r"tell me|details?|info|information|specs?|describe|explain|compare|compares|differ\w*|versus|vs|know more"
    r"|hear more",
    r"more (?:on|about)|what (?:about|is|s|are) #(?: like)?(?= [.,?]|$)|whats #(?= [.,?]|$)|any good|介 绍|怎 么 样",
    r"^(?:and )?#(?: (?:and|or) #)*(?: [.?]| please)?$|side by side|heard of #|rundown|lowdown|deal with",
)
# Ways to ask for a column that do not name it, by its role or a word that does.
ASKS_FOR = {
    "price": pattern(
        r"how much (?:is|are|s|for|was|does|do|would|will|#)(?! .*weigh)|how much(?= [.?]|$)|damage|go for|多 少 钱"
    ),
    "size": pattern(r"how (?:big|large|small)|measure\w*|dims"),
    "year": pattern(r"when|come out|how (?:new|recent)"),
    "rating": pattern(r"any good|how good|reviews"),
    "starring": pattern(r"who (?:s |is |was |else is )?(?:in|stars|plays|acts)|whos in|lead|stars in"),
    "genre": pattern(r"(?:kind|sort|type) of"),
}
TEXT = pattern(
    r"(?:what|whats) (?:\S+ ){0,2}# (?:\S+ )?about|plot|story|storyline|synopsis|premise|summary"
    r"|description|happens"
    r"|blurb|gist"
)
WHO = pattern(r"who|whos|whose|whom")
WHERE_FROM = pattern(r"where(?:s)? (?:\S+ ){1,3}?(?:from|made|located|produced)|origin|where(?:s| is| s| exactly is) #")
LINK = pattern(r"links?|urls?|website|web ?page|where (?:can|do) i (?:buy|get|find|order)")
PICTURE = pattern(r"pictures?|pics?|photos?|images?|posters?")
STOCK_WORDS = pattern(r"in stock|sold out|availability|available(?= [.?]|$| now| right)")
