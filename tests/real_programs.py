"""Real programs with work to do. Each function takes a scratch folder and gives a command whose
output is the same from run to run."""

import json
import os
import random
import signal
import socket
import subprocess
import time

from support import SOURCE, need, run

SQL = """
create table t(n integer primary key, word text);
with recursive c(n) as (select 1 union all select n + 1 from c where n < {rows})
    insert into t select n, printf('%x', n * 7919 % 10007) from c;
create index by_word on t(word);
select word, count(*), sum(n) from t group by word order by 2 desc, 1 limit 20;
"""
JQ = "group_by(.group) | map({group: .[0].group, names: map(.name) | sort | join(\",\") | length})"
PYTHON = """
import collections, json, re, threading
rows = [{"n": n, "word": format(n * 7919 % 10007, "x")} for n in range(1000)]
counts = collections.Counter()
count = lambda: counts.update(re.findall("[a-f]+", json.dumps(rows)))
for thread in [threading.Thread(target=count) for _ in range(3)]:
    thread.start(), thread.join()
print(counts.most_common(5))
"""
RUBY = """
rows = (1..3000).map { |n| [n, (n * 7919 % 10007).to_s(16)] }
puts 3.times.map { Thread.new { rows.group_by { |_, word| word[0] }.transform_values(&:size) } }
    .map(&:value).inspect
"""


def words(folder, lines):
    draw = random.Random(1)
    path = folder / "words.txt"
    path.write_text("".join(f"{draw.getrandbits(40):x} {n}\n" for n in range(lines)))
    return path


def jq(folder, rows=2000):
    path = folder / "rows.json"
    path.write_text(json.dumps([{"name": f"row {n}", "group": n % 37} for n in range(rows)]))
    return [need("jq"), "-c", JQ, path]


def sqlite3(folder, rows=20000):
    return [need("sqlite3"), ":memory:", SQL.format(rows=rows)]


def bzip2(folder, rows=20000):
    return [need("bzip2"), "-c", words(folder, rows)]


def xz(folder):
    return [need("xz"), "-T2", "-1", "--block-size=64KiB", "-c", words(folder, 30000)]


def sort(folder):
    return [need("sort"), "--parallel=2", words(folder, 300000)]


def git(folder):
    need("git")
    script = """
        rm -rf repository; git init -q -b main repository; cd repository; cp -R "$0" .
        export GIT_AUTHOR_DATE=2020-01-01T00:00:00Z GIT_COMMITTER_DATE=2020-01-01T00:00:00Z
        git add .; git -c user.name=test -c user.email=test@example.org commit -qm first
        git gc -q; git log --stat; git grep -c malloc"""
    return ["env", "-C", folder, "sh", "-ec", script, SOURCE / "src" / "core"]


def gcc(folder):
    source = SOURCE / "src" / "core" / "quantity.c"
    return [need("gcc"), "-O1", "-S", "-o-", f"-I{SOURCE}/src", source]


def python3(folder):
    return [need("/usr/bin/python3"), "-c", PYTHON]


def ruby(folder):
    return [need("ruby"), "--disable-gems", "-e", RUBY]


COMMANDS = {
    make.__name__: make for make in (jq, sqlite3, bzip2, xz, sort, git, gcc, python3, ruby)
}


def redis(folder, env):
    """Runs a server with `env` under redis-benchmark on loopback. Returns what it then holds, its
    exit status and its stderr."""
    with socket.socket() as probe:
        probe.bind(("127.0.0.1", 0))
        port = str(probe.getsockname()[1])
    address = ["-h", "127.0.0.1", "-p", port]
    client, benchmark = [need("redis-cli"), *address], [need("redis-benchmark"), *address]
    words = [need("redis-server"), "--bind", "127.0.0.1", "--port", port, "--dir", folder]
    words += ["--logfile", "redis.log"]
    variables = os.environ | {name: str(value) for name, value in env.items()}
    with subprocess.Popen(words, env=variables, stderr=subprocess.PIPE, text=True) as server:
        try:
            while run([*client, "ping"]).stdout != "PONG\n":
                assert server.poll() is None, server.stderr.read()
                time.sleep(0.05)
            loaded = run([*benchmark, "-q", "-n", "1500", "-t", "set,incr,lpush,hset,lrange_100"])
            assert loaded.returncode == 0, loaded.stderr
            questions = "bgsave\nget counter:__rand_int__\nllen mylist\ndbsize\n"
            answers = run(client, stdin=questions).stdout
            run([*client, "shutdown", "nosave"])
            errors = server.communicate(timeout=120)[1]
            return answers, server.returncode, errors
        finally:
            server.send_signal(signal.SIGKILL)
