"""gcstress run: signals and the terminal pass through."""

import fcntl
import os
import select
import signal
import subprocess
import termios
import time
from pathlib import Path

import pytest
from command.helpers import PATIENCE, PROGRAMS, started
from support import COMMAND, compile_to, need, run


@pytest.fixture(scope="module")
def listener(tmp_path_factory):
    return compile_to(tmp_path_factory.mktemp("signals") / "signals", PROGRAMS / "signals.c")


def test_a_signal_sent_to_gcstress_reaches_the_command(listener):
    with started("run", "--", listener) as child:
        assert child.stdout.readline() == "ready\n"
        for name in "INT", "HUP", "QUIT", "USR1", "WINCH", "RTMIN", "TERM":
            child.send_signal(signal.Signals[f"SIG{name}"])
            assert child.stdout.readline() == f"got {signal.Signals[f'SIG{name}']:d}\n"
        assert child.wait() == 9


def test_a_signal_from_the_command_does_not_come_back_to_it(listener):
    with started("run", "--", "sh", "-c", 'kill -USR1 $PPID; exec "$0"', listener) as child:
        assert child.stdout.readline() == "ready\n"
        child.terminate()
        assert child.stdout.read() == f"got {signal.SIGTERM:d}\n"


def test_the_command_does_not_outlive_a_killed_gcstress(tmp_path, steps):
    with started("run", "--journal", tmp_path, "--", steps, "wait") as child:
        child.stdout.readline()
        child.kill()
        assert child.stdout.read() == ""


def stop(pid):
    os.kill(pid, signal.SIGTSTP)
    while Path(f"/proc/{pid}/stat").read_text().rpartition(")")[2].split()[0] != "T":
        time.sleep(0.01)


@pytest.mark.parametrize("command_first", [False, True])
def test_gcstress_is_suspended_and_resumed_with_its_command(listener, command_first):
    # A new session would be an orphaned group, which SIGTSTP does not stop.
    with started("run", "--", "sh", "-c", 'echo $$; exec "$0"', listener, group=0) as child:
        pid, _ = int(child.stdout.readline()), child.stdout.readline()
        if command_first:
            stop(pid)
        child.send_signal(signal.SIGTSTP)
        assert os.WSTOPSIG(os.waitpid(child.pid, os.WUNTRACED)[1]) == signal.SIGTSTP
        child.send_signal(signal.SIGCONT)
        assert child.stdout.readline() == f"got {signal.SIGCONT:d}\n"


def test_ignored_and_blocked_signals_are_inherited_as_they_were():
    arrange = [need("env"), "--ignore-signal=HUP,CHLD", "--block-signal=USR1"]
    show = ["grep", "^Sig[BI]", "/proc/self/status"]
    result = run([*arrange, need(COMMAND), "run", "--factor=0", "--", *show])
    assert (result.returncode, result.stdout) == (0, run([*arrange, *show]).stdout)


def take_terminal():
    fcntl.ioctl(0, termios.TIOCSCTTY, 0)


def test_a_hang_up_that_reaches_only_gcstress_is_passed_on(listener):
    keyboard, terminal = os.openpty()
    with started("run", "--", listener, stdin=terminal, preexec_fn=take_terminal) as child:
        assert child.stdout.readline() == "ready\n"
        os.close(keyboard)
        assert child.stdout.readline() == f"got {signal.SIGHUP:d}\n"
    os.close(terminal)


def test_the_command_has_the_terminal_and_gets_one_ctrl_c(listener):
    keyboard, terminal = os.openpty()
    command = ["sh", "-c", 'read -r line </dev/tty; echo "$line"; exec "$0"', listener]
    with started("run", "--", *command, stdin=terminal, preexec_fn=take_terminal) as child:
        os.write(keyboard, b"typed\n")
        assert child.stdout.readline() + child.stdout.readline() == "typed\nready\n"
        # With gcstress held, a relayed copy could not merge with the terminal's own.
        child.send_signal(signal.SIGSTOP)
        os.waitpid(child.pid, os.WUNTRACED)
        os.write(keyboard, b"\x03")
        assert child.stdout.readline() == f"got {signal.SIGINT:d}\n"
        child.send_signal(signal.SIGCONT)
        child.terminate()
        assert f"got {signal.SIGINT:d}\n" not in child.stdout.read()
        assert child.wait() == 9
    os.close(keyboard)
    os.close(terminal)


def read_until(keyboard, text):
    seen = b""
    while text not in seen:
        assert select.select([keyboard], [], [], PATIENCE)[0], f"the terminal froze after {seen}"
        seen += os.read(keyboard, 4096)


@pytest.mark.parametrize(
    "command, stop",
    [
        ("bash --norc --noediting", b"suspend\n"),
        ("bash --norc --noediting", b"kill -STOP $$\n"),
        ("sh -c 'read -r line; kill -STOP $$; read -r line; eval \"$line\"'", b"go\n"),
    ],
)
def test_a_command_that_suspends_itself_gives_the_terminal_back_and_fg_resumes_it(command, stop):
    keyboard, terminal = os.openpty()
    streams = dict(stdin=terminal, stdout=terminal, stderr=terminal)
    outer = [need("bash"), "--norc", "--noediting"]
    env = os.environ | {"LC_ALL": "C", "HISTFILE": ""}
    shell = subprocess.Popen(outer, env=env, start_new_session=True, preexec_fn=take_terminal, **streams)
    os.close(terminal)
    try:
        os.write(keyboard, f"WHO=inner {need(COMMAND)} run -q --factor 0 {command}\n".encode() + stop)
        read_until(keyboard, b"Stopped")
        os.write(keyboard, b'fg\necho "$WHO is back"; exit 7\n')
        read_until(keyboard, b"inner is back")
        os.write(keyboard, b"exit $?\n")
        assert shell.wait(PATIENCE) == 7
    finally:
        os.close(keyboard)
        shell.wait()
