"""Reading and writing whole files: compression, encodings, JSON, and writes that cannot lose data."""

import bz2
import gzip
import io
import json
import lzma
import os
import re
import secrets
import shutil
import unicodedata
import zipfile
import zlib
from collections import Counter
from collections.abc import Callable, Iterable
from pathlib import Path
from typing import Any

from scratchsvm.errors import InputError
from scratchsvm.limits import MAX_FILE_BYTES

PathLike = str | os.PathLike[str]

#: Left to choose among all code pages, a detector has too few words in a table, and turns Western accents
#: into Thai. Text in another code page gets the wrong letters, but different words stay different.
_ENCODINGS = ["ascii", "utf-8", "utf-8-sig", "utf-16", "utf-16-le", "utf-32", "cp1252"]

#: Terminal colours, padding NULs, zero-width spaces, and the byte-order marks of files joined end to end.
_INVISIBLE = re.compile("\x1b\\[[0-9;]*m|[\0\x1a\u200b\ufeff]")
#: Unicode's categories of characters that control a display, break a line, or are no characters at all.
_UNPRINTABLE = ("Cc", "Cf", "Cs", "Cn", "Zl", "Zp")

#: Longer values are cut short in messages, so that one bad cell cannot fill the screen.
_QUOTE_LENGTH = 60


def printable(value: object, keep: str = "") -> str:
    """Return text with its control characters, but for those in `keep`, written out as escapes."""

    def escaped(match: re.Match[str]) -> str:
        hidden = match[0] not in keep and unicodedata.category(match[0]) in _UNPRINTABLE
        return ascii(match[0])[1:-1] if hidden else match[0]

    return re.sub("[^ -~]", escaped, str(value))


def quote(value: object) -> str:
    """Return a user's value as it should stand in a message: quoted, short, control characters escaped."""
    text = str(value)
    return json.dumps(text[:_QUOTE_LENGTH] + "..." * (len(text) > _QUOTE_LENGTH), ensure_ascii=False)


def listing(values: Iterable[object], most: int = 12) -> str:
    """Return the first few values, words in quotes, and how many more there are."""
    items = list(values)
    shown = (quote(item) if isinstance(item, str) else str(item) for item in items[:most])
    return ", ".join(shown) + f" and {len(items) - most} more" * (len(items) > most)


def read_bytes(path: PathLike) -> bytes:
    """Return a file's content, unpacked if it is gzip, bzip2, xz or a zip archive of one table."""
    try:
        _check_size(path, os.stat(path).st_size)
        with open(path, "rb") as file:
            content = file.read(os.fstat(file.fileno()).st_size or MAX_FILE_BYTES + 1)
        _check_size(path, len(content))
        return _unpack(path, content)
    except (OSError, EOFError, RuntimeError, lzma.LZMAError, zlib.error, zipfile.BadZipFile) as error:
        reason = getattr(error, "strerror", None) or f"the archive is damaged or locked ({error})"
        raise InputError(f"{path}: cannot be read: {reason}.") from error


def _check_size(path: PathLike, size: int) -> None:
    if size > MAX_FILE_BYTES:
        raise InputError(f"{path} holds more than {MAX_FILE_BYTES:,} bytes, the limit. Use a sample of it.")


def _unpack(path: PathLike, content: bytes) -> bytes:
    if content.startswith(b"PK\x03\x04"):
        archive = zipfile.ZipFile(io.BytesIO(content))
        members = [m for m in archive.infolist() if not m.is_dir() and "__MACOSX" not in m.filename]
        _check_size(path, sum(member.file_size for member in members))
        names = [member.filename for member in members]
        if all(name.endswith(".npy") for name in names):
            return content
        if "[Content_Types].xml" in names or "mimetype" in names:
            raise InputError(f"{path} is a spreadsheet workbook. Save the sheet as CSV.")
        if len(members) != 1:
            raise InputError(f"{path} holds several files: {listing(names)}. Unpack the one you mean.")
        return archive.read(members[0])
    openers: dict[bytes, Callable[..., Any]] = {
        b"\x1f\x8b": gzip.open,
        b"BZh": bz2.open,
        b"\xfd7zXZ": lzma.open,
    }
    for magic, opener in openers.items():
        if content.startswith(magic):
            with opener(io.BytesIO(content)) as stream:
                # Seeking unpacks without keeping, so a small file that swells is refused in little memory.
                _check_size(path, stream.seek(MAX_FILE_BYTES + 1))
                stream.seek(0)
                return bytes(stream.read())
    return content


def decode(content: bytes, path: PathLike) -> str:
    """Return bytes as text with Unix line ends."""
    import chardet

    found = chardet.detect(content, max_bytes=len(content) + 1, include_encodings=_ENCODINGS)["encoding"]
    text = content.decode(found or "utf-8", "backslashreplace").replace("\r\n", "\n").replace("\r", "\n")
    if not text or text.isspace():
        raise InputError(f"{path} is empty.")
    return text


def visible(text: str) -> str:
    """Return a data file's text without what nobody sees in it."""
    plain = text.isascii() and not any(character in text for character in "\0\x1a\x1b")
    return text if plain else _INVISIBLE.sub("", text)


def read_text(path: PathLike) -> str:
    """Return a file's text, unpacked and decoded."""
    return decode(read_bytes(path), path)


def parse_json(text: str, source: PathLike) -> Any:
    """Parse JSON, refusing repeated keys: the standard parser would silently keep the last."""

    def unique(pairs: list[tuple[str, Any]]) -> dict[str, Any]:
        repeated = [key for key, count in Counter(key for key, _ in pairs).items() if count > 1]
        if repeated:
            raise ValueError(f"the key {quote(repeated[0])} appears twice; keep one")
        return dict(pairs)

    try:
        return json.loads(text, object_pairs_hook=unique)
    except json.JSONDecodeError as error:
        place = f"{source}, line {error.lineno}, column {error.colno}"
        raise InputError(f"{place}: not valid JSON ({error.msg}). Is it cut short or mistyped?") from error
    except RecursionError as error:
        raise InputError(f"{source}: the JSON is nested too deeply; a matrix needs two levels.") from error
    except ValueError as error:
        raise InputError(f"{source}: {error}.") from error


def check_outputs(outputs: Iterable[PathLike | None], inputs: Iterable[PathLike | None] = ()) -> None:
    """Refuse, before any work is done, outputs that cannot be written or would replace an input."""
    existing = [path for path in inputs if path is not None and os.path.exists(path)]
    seen: set[str] = set()
    for path in outputs:
        if path is None:
            continue
        target = os.path.realpath(path)
        if os.path.exists(target) and any(os.path.samefile(target, other) for other in existing):
            raise InputError(f"{path} is an input of this command and would be lost. Choose another name.")
        if target in seen:
            raise InputError(f"{path} is named for two outputs. Give each its own name.")
        if os.path.exists(target) and not os.path.isfile(target):
            raise InputError(f"{path} is a folder or a device. Give the name of a file.")
        if not os.path.isdir(os.path.dirname(target)):
            raise InputError(f"{path}: the folder {Path(path).parent} does not exist. Create it first.")
        if not os.access(target if os.path.exists(target) else os.path.dirname(target), os.W_OK):
            raise InputError(f"{path}: no permission to write there. Choose another place.")
        seen.add(target)


def write_atomically(path: PathLike, content: str | bytes) -> None:
    """Write a file so that it holds either what it held before or all of `content`."""
    check_outputs([path])
    target = Path(os.path.realpath(path))
    draft = target.with_name(f".scratchsvm-{secrets.token_hex(8)}.tmp")
    try:
        with open(draft, "xb") as file:
            if target.exists():
                shutil.copymode(target, draft)
            file.write(content.encode() if isinstance(content, str) else content)
            file.flush()
            os.fsync(file.fileno())
        os.replace(draft, target)
    except OSError as error:
        raise InputError(f"{path}: cannot be written: {error.strerror}.") from error
    finally:
        draft.unlink(missing_ok=True)
