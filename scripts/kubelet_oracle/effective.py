"""The configuration that a kubelet logs at --v=5, in one form for all versions.

Paths use the Go names of the internal type. Through 1.20 the log has Go syntax,
and in 1.21 and 1.22 Go's plain notation; both hide what a pointer points at.
1.23 to 1.25 log no values. 1.29 and later log JSON.
"""

import json
import re
from collections.abc import Callable, Iterator

Value = dict[str, "Value"] | list["Value"] | str | float | None


def effective(log: str) -> list[str] | None:
    """Sorted "path=value" lines, where an unset or empty value is blank."""
    tree: Value
    if found := re.search(r'(?s)"KubeletConfiguration" configuration=<(.*?)\n >', log):
        tree = json.loads(found[1])
    elif found := re.search(r'"KubeletConfiguration" configuration=(\{Type.*)', log):
        tree = Reader(found[1]).plain(r"")
    elif found := re.search(r"KubeletConfiguration: (config\..*)", log):
        tree = Reader(found[1]).go_syntax()
    else:
        return None
    return sorted(line for line in flatten("", tree) if not line.startswith("TypeMeta"))


def flatten(path: str, value: Value) -> Iterator[str]:
    match value:
        case {"Duration": str(text), **others} if not others:
            yield f"{path}={duration(int(text)) if text.isdigit() else text}"
        case dict() if value:
            for key, item in value.items():
                yield from flatten(f"{path}.{key}" if path else key, item)
        case list() if value:
            for index, item in enumerate(value):
                yield from flatten(f"{path}[{index}]", item)
        case str():
            # Addresses differ from run to run.
            text = re.sub(r"^0xc[0-9a-f]{9}$", "<pointer>", value)
            yield f"{path}={text}".replace("\n", r"\n")
        case int() | float():
            yield f"{path}={json.dumps(value)}"
        case _:
            yield f"{path}="


def duration(nanoseconds: int) -> str:
    """As Go prints it."""
    for unit, size in (("ns", 1), ("µs", 10**3), ("ms", 10**6)):
        if 0 < nanoseconds < 1000 * size:
            return f"{nanoseconds / size:.12g}{unit}"
    minutes, rest = divmod(nanoseconds, 60 * 10**9)
    hours, minutes = divmod(minutes, 60)
    larger = f"{hours}h{minutes}m" if hours else f"{minutes}m" if minutes else ""
    return f"{larger}{rest / 10**9:.12g}s"


class Reader:
    """Reads values as Go's fmt package prints them."""

    def __init__(self, text: str) -> None:
        self.text = text
        self.at = 0

    def go_syntax(self) -> Value:
        """The verb %#v."""
        if found := self.take(r'"((?:[^"\\]|\\.)*)"'):
            return found[1]
        if found := self.take(r"\(?[\w.*\[\]]+\)?\((\w+)\)"):
            return None if found[1] == "nil" else found[1]
        if self.take(r"\[\][\w.]+\{"):
            return [self.go_syntax() for _ in self.items(r"\}")]
        if self.take(r"[\w.\[\]]+\{"):
            return self.entries(r"\}", self.go_syntax)
        return self.expect(r"[^,}]+")[0]

    def plain(self, end: str) -> Value:
        """The verb %+v. Its strings have no quotes, so one runs until `end`."""
        if self.take(r"\{"):
            return self.entries(r"\}", lambda: self.plain(r" \w+:|\}"))
        if self.take(r"map\["):
            return self.entries(r"\]", lambda: self.plain(r" [^ :]+:|\]"))
        if self.take(r"\["):
            return [self.plain(r" |\]") for _ in self.items(r"\]")]
        text = self.expect(rf".*?(?={end})")[0]
        return None if text == "<nil>" else text

    def entries(self, close: str, value: Callable[[], Value]) -> Value:
        return {self.expect(r'"?([^":]*)"?:')[1]: value() for _ in self.items(close)}

    def items(self, close: str) -> Iterator[None]:
        """Stops once at the start of each item before `close`."""
        while not self.take(close):
            yield
            self.take(r",? ")

    def take(self, pattern: str) -> re.Match[str] | None:
        if found := re.compile(pattern).match(self.text, self.at):
            self.at = found.end()
        return found

    def expect(self, pattern: str) -> re.Match[str]:
        if found := self.take(pattern):
            return found
        raise OSError(f"cannot read the configuration at {self.text[self.at :]:.40}")
