"""Model-written patterns for what a message does, in English and a little Chinese.

These and the other `parsing_patterns` are matched against a `Line`. In one, `#` stands for a reference to what was
shown, and `@` for another title.
"""

import re

from .parsing_line import pattern

NOT = r"(?:not|never|(?:don|didn|doesn|isn|aren|wasn|weren|wouldn|won|can|couldn|ain) ?t|cannot)"
BE = r"(?:is|are|was|were|s|re)"
ITEM_NOUNS = (
    "ones?|options?|items?|choices?|picks?|suggestions?|results?|recommendations?|recs?|things?|products?|models?"
    "|movies?|films?|flicks?|books?|titles?|places?|listings?|bottles?|entry|entries|property|properties"
)
NOUN = rf"(?: (?:{ITEM_NOUNS}))"

# In a request, what follows one of these describes what is wanted: "a film about the first man in space".
TOPIC = re.compile(
    r"(?:^| )(?:an?|any|some|something|anything|films|movies|books) (?:\S+ ){0,4}?"
    r"(?:about|during|set|on|for|where|in|from|with)(?: |$)"
)

# Opinions of what was shown, beside those that `Polarity` reads.
SIMILAR = pattern(
    r"(?:more|something|anything|others?|ones|stuff|some|else|any|(?!looks|sounds|seems|feels|its)\w+s|much|bit"
    r"|another)"
    r" (?:(?!looks|sounds|seems|i )\S+ )?like",
    r"similar|similarly|alternatives?|comparable|resembl\w+|equivalent|akin|close to|closer to|clones?|lookalikes?",
    r"along (?:the|those|these) (?:same )?lines|(?:that|this|same) (?:kind|sort|type|style|vibe|vein|direction|feel)",
    r"in the (?:same )?(?:vein|style|spirit|mou?ld)|more of|same as|same (?:thing )?but|^like"
    r"|based? (?:\S+ ){0,3}on #|right track",
    r"类 似|差 不 多|像",
)
AGAINST = pattern(
    NOT,
    r"no|nope|nah|none|neither|nothing|hated?|hates|dislik\w+|ugly|hideous|awful|terrible|horrible|horrid|boring|dull"
    r"|thumbs down|waste|rubbish|crap|trash|garbage|sucks?|sucked|meh|ugh+|yuck|yuk|eww?|gross|grim|tacky|bad|worst"
    r"|wrong|overrated"
    r"|remove|drop|skip|lose|ditch|scrap|bin|nix|forget|scratch|exclude|pass|rid of|rule out|cross|strike|except|unlike"
    r"|(?:is|are|s) out|can go|(?:take|get|leave|knock) #(?: , #| and #)* (?:off|out)|different (?:from|to|than)"
    r"|away from|useless|hard pass"
    r"|less like|fewer like|anything but|rather than|instead of|bores?|bored|depressing|eyesore|bland|lame|dreadful",
    r"不 喜 欢|不 要|讨 厌|不 好",
)
NOT_AGAINST = pattern(
    rf"{NOT} (?:\S+ )?(?:bad|hate|mind|sure|wait|beat|go wrong|stop)|^no (?:i|more like|like|just|give|show)"
    rf"|no spoilers"
)
FOR = pattern(
    r"(?<!d )(?<!would )(?<!looks )(?<!sounds )like[ds]?|adored?|love[ds]?|loving|liking|enjoyed|great|nice|good"
    r"|lovely|perfect|best|gorgeous|beautiful|closest|close"
    r"|thumbs up|yes to|superb|excellent|fantastic|awesome|as a guide|brilliant|amazing|favou?rite|spot on|ideal"
    r"|fan of|promising|interesting|prefer|dig|keep|right|my (?:taste|style|thing|kind)|喜 欢"
)
KNOWN = pattern(r"(?:already )?(?:seen|read|watched|own|tried|had|stayed|been to)|already (?:have|got)")
MORE = pattern(
    r"(?:what|anything|something|somethin|anythin|who|where|anywhere|somewhere|owt|much|nothing) (?:else|different"
    r"|other)",
    rf"(?:any|some|few|five|5|couple|got|have|see|me|load|show|gimme|need|want|suggest|ten|10|there|us) (?:more"
    rf"|others?)"
    rf"(?:{NOUN}| ideas| alternatives)?(?= [.,?]|$| please| pls| plz| then| to | for | you | i | that | of | like"
    rf"| thanks| at all| besides| apart| than # | in | out | on )",
    rf"(?:more|other|different|further|new|fresh|additional|alternative|better)(?:{NOUN}| ideas| list| batch| lot"
    rf"| set)",
    r"(?:^|(?<=[.,?] )|(?<=ok )|(?<=okay )|(?<=and ))(?:more|others?|next|again|another|alternatives?|continue|refresh)"
    r"(?= [.,?]|$| please| pls| plz| one| more)",
    r"(?:next|another) (?:page|five|5|few|lot|batch|set|list|round|go|try|one|bunch|selection)|the rest|page (?:2|two)",
    r"keep (?:going|looking|trying|(?:them|em) coming)|carry on|go on|try (?:again|harder)|go again|shuffle|reroll",
    r"(?:is that|that|that s|thats) (?:all|it|everything)(?= \?| you)|is that (?:all|it|everything)|do better"
    r"|hit me again",
    r"(?:nothing|none) (?:\S+ ){0,3}(?:grab|appeal|interest|jump|catch|work|suit|fit|do(?:es|ing)? it|tempt|stand)\w*",
    r"^(?:all|still) (?:wrong|bad|awful|nothing|no good)|moar",
    rf"{NOT} (?:really |quite )?(?:what i|feeling|for me|my (?:thing|style|taste|cup))",
    r"^(?:no|nope|nah|meh|none|neither|not really|ugh|boring)(?: \.)?$",
    r"还 有|别 的|其 他|其 它|换 一|再 来|更 多",
)
# A clause with one of these asks for items.
REQUEST = pattern(
    r"something|anything|somewhere|smth|sth|summat|recommend\w*|suggest\w*|looking for|searching for|shopping for"
    r"|in the mood|feel like",
    r"(?:i|im|we)(?: \S+){0,2} (?:want|need|fancy|prefer|d like|would like|d rather|would rather|like an?|after)"
    r"|^(?:want|need|only|just|an?|any|ones?(?= \w))|what would",
    r"(?:show|give|find|get|bring)(?: me| us)|gimme|surprise me|(?:what|how) about|let ?s (?:see|look|try|do|go)",
    r"(?:do|did|would) (?:you|u) (?:guys |also )?(?:have|sell|stock|carry|do|offer|got)|(?:have you|you|u|^) ?got",
    r"(?:is|are) there (?:an?|any|some|nothing|one|other)(?! [^.,?#]*(?:at|in|with|on|for) #)"
    r"|what (?:\S+ ){0,3}(?:do you have|have you|you got|should|could|would suit)",
    r"what (?:can|do|shall) (?:i|we) (?!ask|do|say|pay)\w+|who (?:has|sells) (?:an?|any)|ideas?"
    r"|help me (?:find|pick|choose)",
    r"what(?: s| is|s| are) (?:an? |some |the )?(?:good|best|nice|great|popular|new|decent)"
    r"|what (?:\S+ ){0,2}(?:goes|go|pairs?|works?|to|suits?|drink|wear|eat)",
    r"where (?:can|could|should) (?:i|we) (?:stay|eat|put|keep|store)|想|要|推 荐|找|有 没 有",
)
# In a remark about what was shown, one of these starts what is wanted: "like the second one in oak".
WISH = pattern(
    r"(?:with|in|for|without|set|about|made of|but|only|maybe|that (?:is|s|has|can))"
    r"(?! (?:#|me|us|it|all|now|the list|that direction|the help|your|the same|the (?:vein|style|spirit)))"
)
# Between two references, one of these starts another opinion.
NEW_OPINION = pattern(rf"{NOT}|less|hated?|loved?|liked|rather|instead|give|show|more|i|keep|drop|lose|unlike")
ELLIPSIS = pattern(r"(?:^|(?<=[.,] ))(?:(?:oh|ooh|hmm|nah|no|yeah) )*(?:sounds|looks|seems|not for me|not my \w+)")
LISTED = re.compile(r"(?:(?:#|and|or|nor|also|\?)(?: |$))+")
PRONOUN_AS_ITEM = re.compile(
    r"(?:like[ds]?|similar to|close to|loved?|hated?|seen|read|not|than|want) #(?: [?]| please| one| in .*| with .*"
    r"| already)?$"
    rf"|^# (?:{BE} (?:too|a bit|way|not|ugly|awful|great|nice|perfect|lovely)|looks|sounds)"
)
# After a list, one of these may well ask for another kind of thing.
AFRESH = pattern(
    r"(?:something|anything|somewhere) (?:to|for|that|i can|we can)"
    r"|(?:^|need |want |about |for |now )(?:an?|some)(?! (?:\S+ )?(?:one|bit|little))"
)
SAME = pattern(r"(?:same|(?:by|from|with) (?:that|this|#)) (?P<column>\w+)")
FILLERS = frozenset("pick choose help clue switch again hi hello hiya guys mate gimme plz nah smth sth summat".split())  # noqa: SIM905
# These ask for anything at all.
IDLE = pattern(
    r"surprise me|(?:i m|im|i am) (?:bored|hungry|thirsty)|(?:just )?browsing|no (?:idea|clue|preference)|not sure"
    r"|(?:i )?don ?t know"
    r"|dunno",
    r"you (?:pick|choose|decide)|(?:dealer ?s|your) choice|what(?: s| is|s) (?:popular|good|hot|trending)"
    r"|best ?sellers?|随 便",
)

CHOICE = pattern(
    r"(?:i?ll|will|d|to|gonna|let ?s|i|we|me) (?:just )?(?:take|have|go (?:with|for)|get|buy|order|book|watch|read"
    r"|try|choose"
    r"|pick|want|grab|reserve) #|(?:going|go) (?:with|for) #|# it is|# (?:will|ll"
    r"|should) do|sold on #|add # to|sign up for #|settled on #|(?:^|, )# for me|settles it",
    r"# (?:is |s )?the one|^(?:take|buy|book|order) #|就 要 #",
)

# Talk that asks for no item.
GREETING = pattern(
    r"hi+|hello|hey+|heya|hiya|howdy|yo|good (?:morning|afternoon|evening|day)|morning|evening|greetings|你 好"
)
THANKS = pattern(
    r"thanks?|thank (?:you|u)|thx|ty|ta|cheers|appreciated?|helpful|(?:good)?bye+|see (?:you|ya|u)(?: later| soon)?"
    r"|cya|(?:good|night) ?night|later",
    r"that (?:s|is|will be|ll be) (?:all|it|everything)|thats (?:all|it)"
    r"|(?:i m|im|i am|all) (?:done|set|sorted|good)|that ll do|(?:s|thats) me (?:done|sorted)",
    r"^(?:ok|okay|k|cool|great|perfect|nice|lovely|brilliant|awesome|alright|got it)(?: \.)?$|think about|谢 谢|再 见",
)
SMALL_TALK = pattern(
    r"there|all (?:i|we) (?:need|needed|want|wanted)|(?:what|all) i (?:was looking for|needed|wanted)"
    r"|for (?:the|your|all the) \S+|nothing (?:else|more)|no more"
)
HELP = pattern(
    r"what (?:\S+ ){0,3}(?:can|do) (?:you|u) (?:\S+ )?(?:do|help|sell|offer)(?= [.,?]|$| here| for| with| me"
    r"| exactly| then)",
    r"how (?:does|do) (?:this|it|you|i use this)(?: \S+)? ?work|^help(?: me)?(?: please)?(?: [.?])?$"
    r"|can you help(?: me)?(?: [.?])?$",
    r"(?:who|what) are (?:you|u)|what (?:is|s) this|what (?:\S+ ){0,3}can i ask|how (?:can|do) you help|how do i use",
)
# What a shop's staff would answer, and a recommender cannot.
SERVICE = pattern(
    r"(?:returns?|refund|privacy|cancellation|exchange|shipping) polic\w+|refunds?|refunded|money back"
    r"|my (?:order|parcel|package"
    r"|account|password|booking|reservation|subscription|card|payment|delivery|email|address|invoice|deposit)",
    r"(?:i|to|we) (?:\S+ )?(?:(?:return|cancel|exchange|track)(?= (?:it|#|this|an?|my|the|them|some\w*|items?"
    r"|[.,?])(?: |$)|$)|log ?in|sign (?:in|up)|unsubscribe|pay (?:by|with|in)|complain)",
    r"(?:you|u) (?:\S+ )?(?:deliver|ship|accept|take (?:\S+ )?(?:cards?|cash|paypal|amex|returns)|price match|open"
    r"|close|hiring)",
    r"(?:delivery|shipping|postage) (?:\S+ )?(?:costs?|times?|takes?|fees?|charges?|free|to)"
    r"|(?:is|does|for|free|s) (?:delivery|shipping)",
    r"opening (?:hours|times)|customer (?:service|support|care)|(?:discount|promo|voucher|coupon) codes?"
    r"|order (?:number|status)",
    r"(?:speak|talk|through|transfer me|connect me) (?:to|with) (?:an? |the |your )?(?:\S+ )?(?:human|person|someone"
    r"|somebody|manager|agent)|paypal|klarna|part exchange|trade in|financ(?:e|ing) (?:options?|available|deals?)",
    r"^(?:please )?(?:book|order|reserve) #|password|(?:nearest|closest) (?:store|shop|branch)|been charged"
    r"|send (?:\S+ )?back|charged (?:me )?twice"
    r"|missing from|you sent|(?:arrived|came) (?:broken|damaged|late)|(?:has|have)n ?t (?:arrived|come)|gift wrap\w*"
    r"|phone number",
    r"tell me a joke|(?:write|sing) me|how are (?:you|u)|are (?:you|u) (?:an? )?(?:real|human|bot|robot|ai)"
    r"|the weather",
    r"退 货|退 款|快 递|发 货|客 服|订 单|天 气",
)
# Words that are also known with a slip in them.
KEY_WORDS = """
first second third fourth fifth number similar cheaper cheapest expensive something anything another different which
options others thanks those these about details
""".split()  # noqa: SIM905
