"""A stub container runtime: just enough CRI for a kubelet to start."""

import contextlib
import socket
import threading
import time
from pathlib import Path

DATA, HEADERS, SETTINGS, PING = 0, 1, 4, 6
END_STREAM = ACK = 1
END_HEADERS = 4


def field(number: int, value: bytes) -> bytes:
    """A length-delimited protobuf field of under 128 bytes."""
    return bytes([number << 3 | 2, len(value)]) + value


def huffman(text: str) -> bytes:
    """HPACK's code for the characters in a gRPC path (RFC 7541, appendix B)."""
    codes: dict[str, str] = {}
    code = 0
    for width, chars in (
        (5, "012aceiost"),
        (6, " %-./3456789=A_bdfghlmnpru"),
        (7, ":BCDEFGHIJKLMNOPQRSTUVWYjkqvwxyz"),
    ):
        for char in chars:
            codes[char] = format(code, f"0{width}b")
            code += 1
        code <<= 1
    bits = "".join(codes[char] for char in text)
    bits += "1" * (-len(bits) % 8)
    return int(bits, 2).to_bytes(len(bits) // 8, "big")


VERSION = field(1, b"0.1.0") + field(2, b"stub") + field(3, b"1.0.0") + field(4, b"v1")
CONDITIONS = b"".join(
    field(1, field(1, name) + b"\x10\x01")
    for name in (b"RuntimeReady", b"NetworkReady")
)
FILESYSTEM = field(2, field(1, b"/var/lib")) + field(3, b"") + field(4, b"")
METHODS = {
    "RuntimeService/Version": VERSION,
    "RuntimeService/Status": field(1, CONDITIONS),
    "RuntimeService/ListContainers": b"",
    "RuntimeService/ListPodSandbox": b"",
    "ImageService/ListImages": b"",
    "ImageService/ImageFsInfo": field(1, FILESYSTEM) + field(2, FILESYSTEM),
}
REPLIES = {
    huffman(f"/runtime.{api}.{method}"): reply
    for api in ("v1", "v1alpha2")
    for method, reply in METHODS.items()
}

# A ready runtime leads the kubelet to the step that needs root, where it exits. Its
# servers fail in the background, on a port or a cipher suite, and must get there first.
STATUS_DELAY = 0.3


def serve(path: Path) -> None:
    """Answers on a Unix socket, in the background."""
    path.parent.mkdir(parents=True, exist_ok=True)
    listener = socket.socket(socket.AF_UNIX)
    listener.bind(str(path))
    listener.listen()

    def accept() -> None:
        while True:
            connection, _ = listener.accept()
            threading.Thread(target=answer, args=(connection,), daemon=True).start()

    threading.Thread(target=accept, daemon=True).start()


def answer(connection: socket.socket) -> None:
    """Speaks unary gRPC over HTTP/2; a method without a reply is UNIMPLEMENTED."""

    def send(kind: int, flags: int, stream: bytes, body: bytes) -> None:
        length = len(body).to_bytes(3, "big")
        connection.sendall(length + bytes([kind, flags]) + stream + body)

    def respond(stream: bytes, reply: bytes | None) -> None:
        if reply == METHODS["RuntimeService/Status"]:
            time.sleep(STATUS_DELAY)
        ok = b"\x88" + header(b"content-type", b"application/grpc")
        send(HEADERS, END_HEADERS, stream, ok)
        if reply is not None:
            send(DATA, 0, stream, b"\0" + len(reply).to_bytes(4, "big") + reply)
        status = header(b"grpc-status", b"12" if reply is None else b"0")
        send(HEADERS, END_HEADERS | END_STREAM, stream, status)

    calls: dict[bytes, bytes | None] = {}
    with contextlib.suppress(OSError), connection, connection.makefile("rb") as source:
        if not source.read(24).startswith(b"PRI"):
            return  # cAdvisor asks CRI-O over HTTP/1
        # Without a header table, each request spells out its path.
        send(SETTINGS, 0, bytes(4), b"\0\1\0\0\0\0")
        while len(head := source.read(9)) == 9:
            kind, flags, stream = head[3], head[4], head[5:]
            body = source.read(int.from_bytes(head[:3], "big"))
            if kind in (SETTINGS, PING) and not flags & ACK:
                send(kind, ACK, stream, body if kind == PING else b"")
            elif kind == HEADERS:
                calls[stream] = next((REPLIES[p] for p in REPLIES if p in body), None)
            elif kind == DATA and flags & END_STREAM:
                respond(stream, calls.pop(stream, None))


def header(name: bytes, value: bytes) -> bytes:
    return bytes([0, len(name)]) + name + bytes([len(value)]) + value
