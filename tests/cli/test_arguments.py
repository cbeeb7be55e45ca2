"""The option parser that every C program shares."""

import json
import subprocess

import pytest
from check.samples import SAMPLES


def backends_listed(cipherbed, *arguments):
    return [entry["name"] for entry in cipherbed.results("list", *arguments)["backends"]]


def test_repeats_add_to_a_list(cipherbed):
    assert backends_listed(cipherbed, "--backend", "table", "--backend=ref") == ["table", "ref"]


def test_the_last_value_of_another_option_counts(cipherbed):
    given = ("--backend", "ref", "--timeout", "never", "--timeout", "60")
    assert backends_listed(cipherbed, *given) == ["ref"]


@pytest.mark.parametrize("env", [{}, {"POSIXLY_CORRECT": "1"}])
def test_options_may_follow_files_until_two_dashes(cipherbed, tmp_path, env):
    for name in ("first", "--full"):
        (tmp_path / name).write_text(SAMPLES["cbc"].text)
    arguments = ("first", "--backend", "ref", "--json", "-", "--", "--full")
    done = cipherbed("check", *arguments, cwd=tmp_path, env=env)
    assert done.returncode == 0, done.stderr
    checks = json.loads(done.stdout)["checks"]
    assert {(c["backend"], c["source"]) for c in checks} == {("ref", "first"), ("ref", "--full")}


@pytest.mark.parametrize(
    ("arguments", "cause"),
    [
        ("list --back ref", "list has no option '--back'; did you mean --backend?"),
        ("list --back=ref", "no option '--back'; did you mean --backend?"),
        ("list --back", "no option '--back'; did you mean --backend?"),
        ("run --key-f key", "no option '--key-f'"),
        ("run --key", "--key needs a value"),
        ("check --fu=1", "no option '--fu'; did you mean --full?"),
        ("check --full=1", "--full takes no value"),
        ("check -full", "no option '-full'; did you mean --full?"),
        ("check -hx", "no option '-hx'"),
        ("check --=", "no option '--'"),
        ("list --backend --op", "unknown backend '--op'"),
        ("list -- --op", "unexpected argument '--op'"),
        ("--vers", "cipherbed has no option '--vers'; did you mean --version?"),
        ("certs --cou 3", "certs has no option '--cou'; did you mean --count?"),
        ("proxy --list x", "proxy has no option '--list'; did you mean --listen?"),
    ],
)
def test_a_bad_option_is_named(cipherbed, arguments, cause):
    assert cause in cipherbed.refusal(*arguments.split())


def test_no_command_is_bad_usage(cipherbed):
    done = cipherbed()
    assert (done.returncode, done.stdout, done.stderr) == (2, "", cipherbed("help").stdout)
    assert cipherbed("-h").stdout == done.stderr


@pytest.mark.parametrize("name", ["cipherbed-worker", "spusim"])
def test_other_programs_speak_in_their_own_name(cipherbed, name):
    def run(option):
        command = [cipherbed.build / "bin" / name, option]
        return subprocess.run(command, input="", capture_output=True, text=True, timeout=60)

    helped, refused = run("--help"), run("--frobnicate")
    assert helped.returncode == 0 and helped.stdout.startswith(f"Usage: {name} ")
    assert refused.returncode == 2 and refused.stderr.startswith(f"{name}: ")
