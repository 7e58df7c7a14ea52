"""Files that seqhmm does not read, told by their first bytes so that a message can say what they are."""

import re

from seqhmm.errors import InputError


def refuse_foreign(head: bytes, wanted: str) -> None:
    """Refuse a file that is plainly not the `wanted` kind: "sequences", "model", "regions" or "table"."""
    if head[:2] in (b"\xff\xfe", b"\xfe\xff") or re.match(rb"([ -~]\0){2}|(\0[ -~]){2}", head):
        raise InputError("the file is UTF-16 text; save it as UTF-8")
