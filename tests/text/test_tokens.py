import re
import unicodedata
from itertools import product

import pytest
from hypothesis import given, settings
from hypothesis import strategies as st

from cmsm.jit import set_thread_count
from cmsm.text import characters, normalising, scanner, words
from cmsm.text.addresses import ADDRESS_KEYS
from cmsm.text.batches import batches, pack
from cmsm.text.bytewise import PADDING
from cmsm.text.keys import KIND_BITS, PUNCTUATION, hash_of
from cmsm.text.tokens import tokenise

MARKUP = r"< br / > <br/> <p </b> = & amp; lt; #39; \ \u2019 \xe2 @ _ www. http:// .com"
WORDS = "n't ca wont don ' ’ ` â€™ : - ) 3 . , ! # a T t n é 好 😀 🇫 ก ﷺ ooo"
PIECES = [*MARKUP.split(), *WORDS.split(), " n't", "lengthy" * 5, *" \n\r\0\u0301\u0e48"]
TEXTS = st.text() | st.lists(st.sampled_from(PIECES), max_size=40).map("".join)
# Letters, and the marks that merge with them or swap places, of several scripts.
COMPOSING = "aeEsİΣἀ \u0301\u0323\u0308\u0345가\u1100\u1161\u11a8ㅠ"
COMPOSING += "かｶﾞ\u3099ا\u0653\u064eக\u0bc6\u0bbeन\u093c\u094dกำ\u0e38\u0e48ﬁ½"
seeded = settings(derandomize=True, deadline=None, max_examples=100)


def spelt(text):
    return " ".join(tokenise([text]).lists()[0])


@pytest.mark.parametrize(
    ("expected", "texts"),
    [
        (
            "does not work",
            ["doesn't work", "does n't work", "Does NOT work", "doesn’t work", "doesnt work", "DOESN´T WORK"],
        ),
        ("can not", ["can't", "can&#39;t", "can&nbsp;not", "ca n't", "cannot", "can not"]),
        ("will not", ["won't", "wo n't"]),
        ("it s good", ["it's good", "it 's good", "`` it’s good ''", '"it\'s" “good”']),
        ("good !", ["good!", "GOOOOOD!!!", "good !"]),
        ("well ... no", ["well... no", "well..no", "well… no"]),
        ("well made", ["well-made", "well\u00a0made", "well<br />made", "well\r\nmade", "well\0made"]),
        ("no - great", ["no - great", "no- great", "no\n- great", "no -\u00a0great"]),
        ("#love na null true", ["#Love NA null TRUE"]),
        (":) :( :d <3", [":-))) :'( ;D <3"]),
        ("👍 ❤ ok", ["👍🏽❤️ok"]),
        ("très déçu", ["TRÈS DÉÇU", unicodedata.normalize("NFD", "très déçu")]),
        ("не очень хорошо", ["Не «очень» ХОРОШО"]),
        ("不 好 吃 .", ["不好吃。"]),
        ("अच्छा नहीं", ["अच्छा नहीं"]),
        ("mr x paid 3.5 .", ["Mr. X. paid 3.5."]),
        ("no . great", ["no. Great", "no\n\nGreat", "no\r\n \r\n\r\nGreat", "no\r\rGreat", "no\u2029Great"]),
        ("no . great", ["no<br /><BR>Great", "no&lt;br/&gt;&lt;br/&gt;Great", "no.\n\nGreat", "no\n\n. Great"]),
        ("no great", ["no<br />\nGreat", "no\r\r\nGreat", "\n\nno Great\n\n"]),
        ("no ! great", ["no!<br><br>Great"]),
        ("not good", ["<p>not good</p>", "<B>not</B> good", "<em>not</em><br clear=all>good", "&lt;i&gt;not good"]),
        (
            "not good",
            ['<div\nclass="great">not <a href="https://a.com/?b=1">good</a></div>', "not <img src=a.png/>good"],
        ),
        ("no . great", ["<ul><li>no</li><li>Great</li></ul>", "<h1>no</h1>\n<p>Great</p>", "no.</p><p>Great"]),
        ("< sigh > a < b and c > d", ["<sigh> a<b and c>d"]),
        ("if i < b = 2 > 1 or < a href = x", ["if i<b=2>1 or <a href=x"]),
        (
            "awful . www.link",
            ["awful. https://www.example.com/a.html?id=7&b=%20", "awful.http://t.co/x", "awful.WWW.a.de"],
        ),
        (
            "see www.link . bad",
            ["see Booking.com. Bad", "see bit.ly/1a. Bad", "see ftp://a.b/c. Bad", "see my-site.co.uk.Bad"],
        ),
        ("( www.link ) , bad", ["(http://a.org/@1.5,2.5), bad"]),
        ("ask a@b.com . bad", ["ask Awful.Mess+1@mail.example.de. Bad"]),
        ("@user , good", ["@awful_mess, good", "@john.doe, good", "@_x, good", "@50cent_fan, good", "@zoë, good"]),
        ("good . bad cr @ p @ 5pm", ["good.Bad cr@p @5pm"]),
        ("won t shirts don s", ["won T-shirts Don's"]),
        ("a & b & nothing ;", ["a&b &nothing;", "a&amp;amp;b &amp;nothing;"]),
        ("ممتاز", ["ممتاز", "مُمْتَاز", "ممـــتاز"]),
        ("ไ ม่ ดี", ["ไม่ดี"]),
        ("🇫🇷 🇩🇪", ["🇫🇷🇩🇪"]),
        ("kizgin iyi", ["KIZGIN İYİ", "kızgın iyi"]),
        ("оочень", ["ооооочень", "ОООчень"]),
        ("😀 good", ["\\ud83d\\ude00good", "&#x1F600;good", "\\xf0\\x9f\\x98\\x80good"]),
        ("so good", ["â€œso goodâ€\x9d"]),
        ("", ["", " \t", "\ud800"]),
    ],
)
def test_spellings_of_one_text_give_the_same_tokens(expected, texts):
    assert [spelt(text) for text in texts] == [expected] * len(texts)


@pytest.mark.parametrize(
    "apostrophe",
    [
        *"'’‘‛ʼ′´`＇\"?; \x92\ufffdíÕ",
        *["\\'", "''", " ' ", "â€™", "â\x80\x99", "Ã¢â‚¬â„¢", "‚Äô", "Â´", "\\u2019", "\\xe2\\x80\\x99"],
        *["&#39;", "&amp;#39;", "&amp;amp;#x27;", "&rsquo;", "&apos;", "&#146;", "&acirc;&euro;&trade;"],
    ],
)
def test_every_apostrophe_keeps_its_negation(apostrophe):
    assert spelt("I don't, CAN'T and won't".replace("'", apostrophe)) == "i do not , can not and will not"


def test_a_blank_line_is_the_very_token_of_a_full_stop():
    assert len(set(tokenise(["no. Great", "no\n\nGreat"]).keys())) == 1


def test_addresses_have_the_exported_keys_and_are_no_words():
    assert tuple(tokenise(["http://a.b c@d.org @e"]).word_keys) == ADDRESS_KEYS
    assert {key & KIND_BITS for key in ADDRESS_KEYS} == {PUNCTUATION}


def test_keys_are_those_of_the_first_tokeniser():
    texts = ["It isn't #GREAT, Mr. X... :-) 3.5!", "Très déçu 不好 👍🏽 incomprehensibilities"]
    assert tokenise(texts).keys().tolist() == [2883898144497676996, 10538999083977570060]
    assert tokenise([f"- {text} -" for text in texts]).keys().tolist() == tokenise(texts).keys().tolist()


def test_a_hash_overflows_alike_where_the_compiler_can_tell_that_it_must(monkeypatch):
    monkeypatch.setattr(scanner._scan, "sized", lambda _: scanner._scan.compiled())
    assert tokenise(["好 あ"]).word_keys.tolist() == [hash_of(word.encode()) << 2 for word in "好あ"]


def test_each_special_word_has_a_slot_of_its_own():
    assert {word: words.role_of(hash_of(word.encode())) for word in words._ROLES} == words._ROLES


@seeded
@given(st.lists(st.text("abzAZ09é", min_size=1, max_size=80), max_size=30))
def test_plain_words_are_read_as_a_regular_expression_reads_them(parts):
    text = " ".join(parts)
    assert spelt(text) == re.sub(r"([a-zé])\1\1+", r"\1\1", text.lower())


@seeded
@given(st.lists(st.text("жжЖбبé", min_size=1, max_size=40), max_size=30))
def test_words_of_two_byte_letters_are_read_as_a_regular_expression_reads_them(parts):
    text = " ".join(parts)
    assert spelt(text) == re.sub(r"(\w)\1\1+", r"\1\1", text.lower())


@seeded
@given(st.text(COMPOSING, max_size=12))
def test_normalising_by_tables_equals_normalising_the_whole_text(text):
    def once(folded):
        return re.sub(r"(.)\1+", r"\1", folded).split()

    assert once(normalising.normalise(text.encode() + PADDING).decode().lower()) == once(
        characters.fold(f"-{text}")[1:]
    )


@seeded
@given(st.lists(TEXTS, min_size=1, max_size=4))
def test_compiled_passes_equal_plain_ones(texts):
    """The plain ones would raise on any read or write out of bounds."""
    results = []
    for version in (lambda kernel: kernel.plain, lambda kernel: kernel.compiled()):
        with pytest.MonkeyPatch.context() as patch:
            for kernel in (normalising._normalise, scanner._scan):
                patch.setattr(kernel, "sized", lambda _, chosen=version(kernel): chosen)  # noqa: B008
            keys, spelling, bounds, text_ends = scanner.scan_packed(pack(texts), len(texts))
            written = keys, spelling[: bounds[len(keys)]], bounds[: len(keys) + 1], text_ends
            results.append([part.tolist() for part in written])
    assert results[0] == results[1]


@seeded
@given(TEXTS)
def test_a_spelling_is_read_as_itself_and_hashes_to_its_key(text):
    read = tokenise([text])
    assert tokenise(read.words).lists() == [[word] for word in read.words]
    assert [hash_of((word.removeprefix("#") or word).encode()) for word in read.words] == (read.word_keys >> 2).tolist()


def test_every_character_is_read_as_tokens_that_are_read_as_themselves():
    assigned = [chr(code) for code in range(0x3400) if unicodedata.category(chr(code)) != "Cn"]
    read = tokenise(assigned)
    assert tokenise(read.words).lists() == [[word] for word in read.words]


def test_marks_piled_up_as_in_drawn_faces_leave_whole_characters():
    """Some marks take the space before them away, and others make the pass go back and read again."""
    kinds = [*"a \u055f\u200dก😀\u0eb4\u0e48\u036b\u064eâ", "&#3636;"]
    read = tokenise(["".join(parts) for parts in product(kinds, repeat=4)])
    assert read.lists()[0] == ["aa"] and set("".join(read.words)) >= set("\u0eb4\u0e48\u036b")


def test_bytes_that_are_not_utf8_swallow_no_end_of_text():
    assert normalising.normalise(b"a\xf0\0b\xc0\x80\xf7\xbf\xbf\xbf\0" + PADDING).split() == [b"a", b"\0b", b"\0"]


def test_a_text_that_folds_to_far_more_bytes_is_read_whole():
    assert tokenise(["ﷺ " * 500]).lengths.tolist() == [2000]


def test_the_table_of_sequences_is_emptied_when_it_grows_large(monkeypatch):
    monkeypatch.setattr(normalising, "_SEQUENCES_KEPT", 100)
    assert spelt("".join(f"&#{code};" for code in range(0x4E00, 0x5E00))) == " ".join(map(chr, range(0x4E00, 0x5E00)))
    assert normalising._sequences.count == 0


@seeded
@given(st.lists(TEXTS, max_size=5))
def test_a_text_is_read_alike_whatever_its_neighbours(texts):
    together = tokenise(texts)
    assert together.lists() == [tokenise([text]).lists()[0] for text in texts]
    assert together.keys().tolist() == [tokenise([text]).keys()[0] for text in texts]
    distinct = {tuple(word for word in tokens if word != "-") for tokens in together.lists()}
    assert len(set(together.keys().tolist())) == len(distinct)


@seeded
@given(st.text(st.characters(max_codepoint=127)))
def test_case_does_not_matter(text):
    assert spelt(text.upper()) == spelt(text.lower())


@pytest.mark.parametrize("threads", [1, 3])
def test_ids_hold_across_batches(threads):
    texts = [f"w{row} w{row // 2} good" for row in range(40_000)]
    assert len(batches(texts)) > 4
    set_thread_count(threads)
    try:
        read = tokenise(texts)
    finally:
        set_thread_count(None)
    assert [" ".join(words) for words in read.lists()] == texts
    assert read.words == ["w0", "good", *(f"w{row}" for row in range(1, len(texts)))]
    assert read.take([4000, 1]).lists() == [["w4000", "w2000", "good"], ["w1", "w0", "good"]]


def test_taken_texts_keep_their_keys():
    texts, rows = ["a b", "", "c a", "d"], [3, 1, 2, 2]
    read = tokenise(texts)
    before, _, after = read.take(rows).keys(), read.keys().sort(), read.take(rows).keys()
    assert before.tolist() == after.tolist() == tokenise([texts[row] for row in rows]).keys().tolist()
