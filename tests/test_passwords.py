import pytest

from cmsm.passwords import hide_passwords


@pytest.mark.parametrize(
    ("text", "hidden"),
    [
        ("at postgresql+psycopg://me:secret@db:5432/runs.", "at postgresql+psycopg://me:***@db:5432/runs."),
        ("https://me:se@cr/et@host/path", "https://me:***@host/path"),
        ("redis://:secret@host", "redis://:***@host"),
        ("postgresql://db/runs?user=me&password=secret&ssl=1", "postgresql://db/runs?user=me&password=***&ssl=1"),
    ],
)
def test_passwords_are_hidden(text, hidden):
    assert hide_passwords(text) == hidden


@pytest.mark.parametrize("text", ["models:/name@champion", "http://127.0.0.1:5000 me@host", "sqlite:///C:/a@b.db"])
def test_other_text_stays(text):
    assert hide_passwords(text) == text
