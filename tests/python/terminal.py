"""Running a program on a real pseudo-terminal."""

import fcntl
import os
import pty
import struct
import subprocess
import termios


def start_on_terminal(command, width, height=24, **options):
    """Starts a process with a terminal for the streams that are not given."""
    ours, theirs = pty.openpty()
    fcntl.ioctl(theirs, termios.TIOCSWINSZ, struct.pack("4H", height, width, 0, 0))
    streams = {"stdin": theirs, "stdout": theirs, "stderr": theirs}
    process = subprocess.Popen(list(map(str, command)), **{**streams, **options})
    os.close(theirs)
    return process, ours


def screen_text(process, terminal):
    text = b""
    try:
        while more := os.read(terminal, 65536):
            text += more
    except OSError:  # Linux reports the end of a terminal as a failure.
        pass
    os.close(terminal)
    process.wait()
    return text.decode().replace("\r\n", "\n")


def on_terminal(*command, width=80, height=24):
    return screen_text(*start_on_terminal(command, width, height))
