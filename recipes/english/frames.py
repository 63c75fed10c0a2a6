"""Frames for the constructions that collected text holds too few of, and the words that fill them.

Slots in capitals are all of one side: `{A}` is an adjective, `{C}` a clause, and the rest are in `SIDED`. `{a}` and
`{c}` are of the other side. `{thing}` and `{place}` are plain phrases from the scored sentences, so that negation
learns to carry across any word. A row's label is the side's strength times the frame's factor.
"""

WORDS = {
    "it": "it|this|that|the food|the service|the room|the film|the book|the app|this place|the staff|our stay|my order|"
    "the show|the battery|the course|the new version|the ending|the trip|the design|the sound|their support|the game|"
    "the coffee|the class|the delivery|the music|the team|the product|the whole thing|the screen|the hotel|the meal",
    "is": "is|was|is|was|seems|looks|felt|has been",
    "isnt": "is not|was not|isn't|wasn't|wasn't|doesn't seem|didn't feel|hasn't been|was never|is never|"
    "is no longer|ain't",
    "i": "I|I|we|my friends|people|we all|my family",
    "dont": "don't|didn't|do not|did not|never|really don't|wouldn't|can't|won't|no longer",
    "very": "very|really|so|extremely|incredibly|absolutely|totally|truly|utterly|super|seriously|insanely|deeply|"
    "completely|remarkably|exceptionally|terribly|awfully|unbelievably|thoroughly|highly|ridiculously",
    "bit": "slightly|somewhat|a bit|a little|kind of|sort of|fairly|mildly|moderately|a tad|kinda|marginally|vaguely",
    "much": "very|that|too|exactly|particularly|especially|remotely|at all|even|really|in any way|in the least|"
    "all that",
    "doubt": "I don't think|I do not believe|I wouldn't say|I can't say|I never thought|I don't feel|nobody thinks|"
    "no one would say|I'm not convinced|I doubt|I cannot claim|it's not true that|none of us felt|I never said|"
    "there is no way|I can't honestly say that|we did not find that|at no point did I think|I'm not sure|it's not like|"
    "nobody could claim that|I wouldn't tell anyone that|not once did we feel|it isn't fair to say|I can't pretend",
    "call": "I wouldn't call|I would not describe|nobody would call|I didn't find|we never found|I can't call|"
    "I don't consider|no one could call|not one of us found|I would never consider|you couldn't call",
    "think": "think|believe|feel|reckon|suppose|imagine|expect|find|agree|say|recall|remember|claim|see how|"
    "get the sense",
    "nobody": "nobody|no one|none of us|not one person|not a soul|hardly anyone|neither of us|no visitor|few people",
    "said": "said|thought|felt|found|would say|could say|believes|told me|will tell you|seemed to think",
    "go": "see|visit|order|use|check|ask about|get to|try|know|look at|expect|need|book|read about|plan on",
    "then": " and|, and|, so| because|;| since|, but| but| --|, as| so|, then",
    "gain": "sales|net sales|revenue|profit|operating profit|net profit|earnings|earnings per share|turnover|orders|"
    "income|output|exports|the share price|shares|the margin|market share|demand|cash flow|production|the order book",
    "cost": "losses|the loss|net loss|operating loss|costs|debt|unemployment|the deficit|expenses|complaints|delays",
    "by": "by 4 %|12 percent|to 31 million|by 7.5 per cent|to 2 billion|slightly|sharply|from a year earlier|again|",
    "when": "in the first quarter|last year|in the period|in the second half|compared with the year before|in March||",
    "aside": "after all this time|to be honest|given the price|from what I saw|on the whole|for the most part|"
    "in my view|"
    "having been there twice|looking back on it|all things considered|whatever they say|so far|frankly",
    "which": "we had last night|they sent us|I tried on Monday|that we booked|I bought last year|at the new place|"
    "you told me about|in the second half|on our last visit|they showed us|in this town",
    "but": ", but|, but| but|, yet|, however|. But|; however,|, but still|. However,|, but overall",
    "although": "although|though|even though|even if|while|despite the fact that|although|even though",
    "no": "no|no|zero|not a single|absolutely no|no real|never any|not one|hardly any|no more",
    "had_no": "had no|have no|never had any|didn't have any|haven't had a single|found no|did not notice any|"
    "can't find any|saw no sign of|have yet to see any|ran into no|couldn't see much",
    "without": "without|without any|with no|free of|with zero|and not a trace of|without a single",
    "answer": "no,|no,|no,|nope,|nah,|not really,|no way,|no wonder|no kidding,|no joke,|no lie,|no, actually|yes,|"
    "oh no,|no no,|no question,|no contest,|not at all,|well no,|no seriously,|not gonna lie,",
    "wish": "I wish|wish|if only|I just wish|we wished|I only wish|I wish I could say|I had hoped|I was hoping",
    "might": "could have been|should have been|would have been|might have been|could be|should be|needs to be|"
    "was supposed to be|was meant to be|used to be|ought to be|could've been|should've been|was once",
    "hoped": "expected|was expecting|hoped for|was hoping for|wanted|was promised|had hoped for|wished for",
    "feared": "I feared|I was afraid|we worried that|I was sure|I expected that|I thought|they warned us that",
    "more": "more|more|a lot more|much more|a bit more|far more|way more",
    "less": "less|less|far less|much less|a lot less|way less",
    "fewer": "less|fewer|far fewer|much less|fewer and fewer|less and less",
    "than": "than before|than the old one|than I expected|than last time|than the others|than it was|now||",
    "too": "too|too|way too|far too|a bit too|much too|overly|just too|a little too",
    "measure": "small|big|long|short|sweet|salty|hot|cold|tight|loose|loud|quiet|bright|dark|heavy|light|thin|thick|"
    "soft|hard|high|low|late|early|fast|simple|easy|strong|dry|rich|busy|narrow|wide|far|warm|large|spicy|firm",
    "thank": "recommend|praise|thank|recommend|say|speak highly",
    "gone": "is gone|are gone|was gone|went away|disappeared|vanished|has stopped|stopped|is over|faded|wore off|"
    "has ended|ceased|dried up|melted away|is a thing of the past|did not last",
    "removed": "removed|got rid of|eliminated|took away|stopped|put an end to|ended|killed|prevents|reduced|"
    "cut down on|wiped out|removes|eliminates|did away with|took out|blocks|dropped",
    "mended": "fixed|solved|cured|resolved|sorted out|relieved|eased|cleared up|repaired|fixes|solves",
    "spoilt": "ruined|wrecked|spoiled|destroyed|ruins|spoils|wasted|butchered|lost",
    "the": "the|the|my|all the|that|our|their|its",
    "since": "|||now|since the update|after a week|at last|in a day|overnight|completely|already",
}
SIDED = {
    "V": (
        "like|love|enjoy|recommend|appreciate|trust|admire|adore|approve of|care for|rate|value",
        "hate|dislike|regret|resent|detest|despise|loathe|complain about|object to",
    ),
    "P": (
        "impressed|pleased|satisfied|happy|delighted|thrilled|amazed|excited|proud|comfortable|glad|entertained",
        "disappointed|annoyed|bored|upset|unhappy|worried|frustrated|sorry|dissatisfied|angry|let down|bothered",
    ),
    "T": (
        "impress|delight|please|satisfy|amaze|entertain|inspire|deliver|work|help|charm|amuse",
        "disappoint|annoy|irritate|bore|frustrate|upset|disgust|infuriate|crash|break|hurt|suck",
    ),
    "G": (
        "rose|increased|grew|climbed|jumped|went up|surged|doubled|were up|was up|will increase|improved|will grow",
        "fell|decreased|dropped|declined|went down|shrank|slipped|halved|were down|was down|will fall|slumped",
    ),
    "L": (
        "fell|decreased|dropped|went down|shrank|narrowed|were cut|was reduced",
        "rose|increased|grew|went up|widened|doubled|deepened|mounted",
    ),
    "M": (
        "a pleasure|a delight|a joy|a triumph|a bargain|a gem|a treat|a hit|a winner|a success|a blessing|"
        "a masterpiece|"
        "an improvement|good value|worth it|worth the money|a good idea|any good|a great help|a good choice",
        "a disaster|a mess|a waste of time|a waste|a joke|a nightmare|a mistake|a failure|a problem|a letdown|a scam|"
        "a disappointment|a rip-off|a flop|a nuisance|a burden|a chore|a pain|a bad idea|a bad choice",
    ),
    "B": (
        "better|better|better|nicer|tastier|cleaner|friendlier|happier|easier|smoother|kinder|finer|safer|fresher",
        "worse|worse|worse|ruder|dirtier|slower|uglier|duller|nastier|dumber|messier|sadder",
    ),
    "N": (
        "charm|flavour|fun|joy|value|help|benefit|improvement|warmth|care|respect|comfort|quality|merit|pleasure|"
        "success|talent|kindness|appeal|luck|support|praise|progress|excitement|courtesy|redeeming features|highlights",
        "complaints|problems|issues|trouble|regrets|hassle|delays|faults|flaws|pain|errors|bugs|damage|worries|stress|"
        "drawbacks|defects|difficulty|noise|fuss|lag|crashes|mistakes|downsides|leaks|side effects|concerns|glitches",
    ),
}
# A frame, and its factor for positive and for negative fillings, or None to leave those out. Denying praise says more
# than denying blame.
FRAMES: list[tuple[str, float | None, float | None]] = [
    ("{it} {is} {A}", 1, 1),
    ("{it} {which} {is} {A}", 1, 1),
    ("{i} {V} {it}", 1, 1),
    ("I was {P} with {it}", 1, 1),
    ("I think {it} {is} {A}", 0.9, 0.9),
    ("there was plenty of {N}", 0.9, 0.9),
    ("{it} {is} {very} {A}", 1.3, 1.3),
    ("{very} {A}", 1.3, 1.3),
    ("I am {very} {P}", 1.3, 1.3),
    ("{i} {very} {V} {it}", 1.25, 1.25),
    ("{it} {is} {bit} {A}", 0.6, 0.6),
    ("I was {bit} {P}", 0.6, 0.6),
    ("{it} {is} {A}, {A} and {A}", 1.3, 1.3),
    ("{A} {A} {A} {A} {A} {A}", 1.4, 1.4),
    ("{C}. {C}", 1.2, 1.2),
    ("{it} {isnt} {A}", -0.85, -0.5),
    ("{it} {isnt} {A}", -0.85, -0.5),
    ("not {A}", -0.85, -0.5),
    ("{it} {isnt} {much} {A}", -0.75, -0.55),
    ("{it} {isnt} {A} at all", -1, -0.65),
    ("{it} {isnt} {A} or {A}", -0.95, -0.55),
    ("{it} {is} neither {A} nor {A}", -0.9, -0.4),
    ("{it} {is} far from {A}", -0.8, -0.45),
    ("{it} {is} anything but {A}", -0.8, -0.5),
    ("{it} {is} hardly {A}", -0.7, -0.35),
    ("nothing about {it} {is} {A}", -0.95, -0.55),
    ("there is nothing {A} about {it}", -0.95, -0.5),
    ("{i} {dont} {V} {it}", -0.85, -0.45),
    ("I was not {much} {P}", -0.8, -0.5),
    ("{it} did not {T}", -0.8, -0.7),
    ("{it} failed to {T}", -0.85, -0.3),
    ("{doubt} {it} {is} {A}", -0.75, -0.5),
    ("{doubt} {it} {is} {A}", -0.75, -0.5),
    ("{doubt} {it} {which} {is} {A}", -0.75, -0.5),
    ("{doubt}, {aside}, that {it} {is} {A}", -0.75, -0.5),
    ("{doubt} {i} would ever {V} {it}", -0.75, -0.5),
    ("{doubt} anyone will be {P} with {it}", -0.75, -0.55),
    ("{call} {it} {A}", -0.75, -0.5),
    ("{call} {it} {which} {A}", -0.75, -0.5),
    ("{it} {isnt}, {aside}, {A}", -0.8, -0.45),
    ("{it} {isnt} what I would call {A}", -0.75, -0.5),
    ("none of what {i} got {is} {A}", -0.85, -0.45),
    *[
        ("{doubt} {thing} {place} {is} {A}", -0.75, -0.55),
        ("{i} {dont} {think} {thing} {is} {A}", -0.75, -0.55),
        ("{i} {dont} {think} that {thing} {place} {is} {A}", -0.75, -0.55),
        ("{doubt} {thing} was {M}", -0.8, -0.55),
        ("{thing} was not {M}", -0.85, -0.55),
        ("{thing} {place} was {M}", 1, 1),
        ("{thing} has never, {aside}, managed to {T} me", -0.8, -0.6),
        ("{thing} {place} {is} {bit} {A}", 0.5, 0.5),
        ("{thing} {is} {bit} {A}", 0.5, 0.5),
        ("{thing} {place} {is} {very} {A}", 1.35, 1.35),
        ("{thing} {place} {is} {A}", 1, 1),
        ("{thing} {is} {place}", 0, 0),
        ("{gain} {G} {by} {when}", 0.85, 0.85),
        ("{when} {gain} {place} {G} {by}", 0.85, 0.85),
        ("{cost} {L} {by} {when}", 0.6, 0.8),
        ("{gain} {place} stood at 5 million {when}", 0, 0),
        ("{i} {think} {thing} {place} {is} {A}", 0.85, 0.85),
        ("{nobody} {place} {said} {thing} {is} {A}", -0.75, -0.55),
        ("{call} {thing} {place} {A}", -0.75, -0.55),
        ("{thing} {isnt}, {place}, {A}", -0.8, -0.45),
        ("nothing {place} {place} {is} {A}", -0.85, -0.5),
        ("{i} {had_no} {place} {N}", -0.75, -0.6),
        ("{doubt} {thing} {place} could {T} anyone", -0.7, -0.45),
        ("{i} did not {go} {thing}{then} {C}", 0.85, 0.85),
        ("{nobody} {place} {said} {thing} {isnt} {A}", 0.5, 0.5),
        ("{i} {dont} {think} {thing} {place} {isnt} {A}", 0.5, 0.5),
    ]
    * 2,
    ("{doubt} {it} {isnt} {A}", 0.45, 0.45),
    ("{doubt} {i} {dont} {V} {it}", 0.45, 0.45),
    ("{it} is never not {A}", 0.9, 0.9),
    ("{it} {isnt} without {N}", 0.5, 0.5),
    ("{it} never fails to {T}", 1, 1),
    ("{it} did not fail to {T}", 0.8, 0.8),
    ("it is impossible not to {V} {it}", 1, 1),
    ("you can't not {V} {it}", 0.9, 0.9),
    ("hard not to be {P}", 0.8, 0.8),
    ("I can't deny that {it} {is} {A}", 0.85, 0.85),
    ("there is no shortage of {N}", 0.7, 0.7),
    ("no lack of {N} here", 0.7, 0.7),
    ("no doubt {it} {is} {A}", 1, 1),
    ("{it} couldn't have been more {A}", 1.25, 1.25),
    ("I have never been so {P}", 1.3, 1.3),
    ("{no} {N}", -0.85, -0.75),
    ("{no} {N} with {it}, {aside}", -0.85, -0.75),
    ("{i} {had_no} {N} with {it}", -0.85, -0.75),
    ("there was {no} {N} at all", -0.9, -0.75),
    ("{it} came {without} {N}", -0.8, -0.7),
    ("{it} lacks {N}", -0.85, -0.3),
    ("nothing to {V} about {it}", -0.9, -0.7),
    ("{it} {is} not only {A} but also {A}", 1.25, 1.25),
    ("not only {is} {it} {A}, {C}", 1.25, 1.25),
    ("not only did I {V} {it}, but {C}", 1.25, 1.25),
    ("{it} is not just {A}, it is {A}", 1.25, 1.25),
    ("{it} {is} {a}{but} {A}", 0.55, 0.65),
    ("{it} {is} {a}{but} {it} {is} {A}", 0.55, 0.65),
    ("{c}{but} {C}", 0.55, 0.65),
    ("{c}{but} {C}", 0.55, 0.65),
    ("{c}{but} {i} {V} {it}", 0.65, 0.7),
    ("{it} {is} {A}{but} {it} {isnt} {A}", -0.55, -0.3),
    ("I expected {it} to be {a}{but} it was {A}", 0.85, 0.95),
    ("{it} used to be {a}, now it is {A}", 0.75, 0.9),
    ("{although} {c}, {C}", 0.55, 0.65),
    ("{although} {it} {is} {a}, {C}", 0.55, 0.65),
    ("{C}, {although} {c}", 0.45, 0.55),
    ("{it} {is} {A} {although} {it} {is} {a}", 0.45, 0.55),
    ("despite the {a} start, {C}", 0.65, 0.7),
    ("in spite of being {a}, {it} {is} {A}", 0.6, 0.65),
    ("{C} despite the {a} reviews", 0.7, 0.8),
    ("{it} {isnt} {a}, it is {A}", 1, 1),
    ("{it} {isnt} {a} and {C}", 1, 1),
    # A "no" that answers, and negates nothing.
    ("{answer} {it} {is} {A}", 0.95, 0.95),
    ("{answer} {C}", 0.95, 0.95),
    ("{answer} {C}", 0.95, 0.95),
    ("{answer} {i} {V} {it}", 0.95, 0.95),
    ("{answer} {thing} {is} {place}", 0, 0),
    # Praise that is only wished for, and blame that was only feared. The teacher often reads a wish as praise.
    *[
        ("{wish} {it} was {A}", -0.6, None),
        ("{wish} {thing} {place} had been {A}", -0.6, None),
        ("{wish} {it} were {B}", -0.6, None),
        ("{wish} there was {more} {N}", -0.5, None),
        ("{it} {might} {A}", -0.5, None),
        ("{thing} {might} {M}", -0.5, None),
        ("{thing} {might} {B}", -0.6, -0.2),
        ("{thing} {might} {more} {A}", -0.6, None),
        ("{it} would be {A} if {thing} were {place}", -0.4, None),
        ("I {hoped} {B} {place}", -0.7, -0.4),
        ("I {hoped} something {more} {A}", -0.6, None),
        ("I really wanted to {V} {it}", -0.6, None),
    ]
    * 4,
    ("{feared} {it} would be {a}{but} {C}", 0.85, 0.85),
    # Degrees and comparisons.
    ("{it} {is} {too} {measure}", -0.7, None),
    ("{thing} {is} {too} {measure} {place}", -0.6, None),
    ("{it} {isnt} {measure} enough", -0.7, None),
    ("{it} {isnt} {A} enough", -0.8, None),
    ("{it} {is} {A} too", 1, 1),
    ("I can't {thank} {it} enough", 1.3, None),
    ("{i} cannot {thank} {thing} enough", 1.3, None),
    ("{it} {is} {less} {A} {than}", -0.6, -0.6),
    ("{it} {is} {more} {A} {than}", 0.9, 0.9),
    ("{it} {is} {B} {than}", 0.9, 0.9),
    ("{thing} has {fewer} {N} {than}", -0.6, -0.7),
    ("I have had {B} {place}", -0.6, -0.2),
    ("I have never had {B} {place}", 1.2, 1.2),
    ("you won't find anything {B}", 1.2, 1.2),
    ("{it} could not be {B}", 1.3, 1.3),
    # An end to something good, or to something bad.
    ("{the} {N} {gone} {since}", -0.7, -0.7),
    ("{the} {A} {N} {place} {gone}", -0.6, -0.6),
    ("{it} {removed} {the} {N} {since}", -0.7, -0.7),
    ("{thing} {removed} {the} {A} {N}", -0.7, -0.7),
    ("{it} {mended} {the} {N} {since}", None, -0.9),
    ("{thing} {mended} {the} {A} {N}", None, -0.9),
    ("{thing} {spoilt} {the} {A} {N}", -1, None),
    ("{thing} {spoilt} {M}", -1, None),
]
