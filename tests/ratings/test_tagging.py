from textblob.en.taggers import PatternTagger

from cmsm.ratings.tagging import read_lexicon, reduce_tag, tag_words
from cmsm.text.tokens import tokenise


def test_known_and_unknown_words_are_tagged_as_pattern_tagger_would():
    known = list(read_lexicon())[::7]
    words = [word for word in tokenise([*known, *(f"zq{word}" for word in known)]).words if word[0].isalpha()]
    tagged = PatternTagger().tag(" ".join(words), tokenize=False)
    assert len(words) > 10_000 and tag_words(words) == [reduce_tag(word, tag) for word, tag in tagged]
