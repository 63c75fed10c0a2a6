"""Keeps the passwords in URIs out of messages, logs and runs."""

import re

# Up to the last @, since people leave an @ or a / in a password unescaped.
_IN_AUTHORITY = re.compile(r"(://[^\s:/@]*:)\S{1,1000}@")
_IN_QUERY = re.compile(r"([?&]password=)[^\s&'\"]+", re.IGNORECASE)


def hide_passwords(text: str) -> str:
    return _IN_QUERY.sub(r"\1***", _IN_AUTHORITY.sub(r"\1***@", text))
