"""The man page and the bash completion, both made from the commands' own --help."""

import os
import re
import shlex
import subprocess
import sys
import textwrap
from dataclasses import dataclass
from pathlib import Path

from .tree import InstallError

OPTION = re.compile(r"(?<![\w-])--?[a-z][\w-]*")


@dataclass(frozen=True)
class Program:
    version: str
    help: str
    commands: dict[str, str]  # the help of each


def ask(program: Path, *arguments: str) -> str:
    environment = {**os.environ, "COLUMNS": "80", "NO_COLOR": "1"}
    done = subprocess.run(
        [program, *arguments], capture_output=True, text=True, env=environment, check=False
    )
    if done.returncode != 0:
        raise InstallError(f"'cipherbed {' '.join(arguments)}' failed: {done.stderr.strip()}")
    return done.stdout


def entries(text: str) -> list[tuple[str, str]]:
    """The rows of a two-column list, whose second column may run over lines."""
    rows = re.findall(r"^  (\S+(?: \S+)*)(.*(?:\n {3,}.*)*)", text, re.MULTILINE)
    return [(term, " ".join(meaning.split())) for term, meaning in rows]


def describe(program: Path) -> Program:
    overview = ask(program, "--help")
    commands = {}
    for name, summary in entries(overview.partition("Commands:\n")[2].partition("\n\n")[0]):
        try:
            commands[name] = ask(program, name, "--help")
        except InstallError as error:  # a command that lacks a library costs only itself
            print(f"the manual has only a summary of {name}: {error}", file=sys.stderr)
            commands[name] = summary
    return Program(ask(program, "--version").split()[-1], overview, commands)


def roff(text: str) -> str:
    text = text.replace("\\", r"\e").replace("-", r"\-").replace("'", r"\(aq").replace("`", r"\(ga")
    return re.sub(r"^\.", r"\\&.", text, flags=re.MULTILINE)


def roff_of_help(text: str) -> list[str]:
    lines = []
    for paragraph in text.strip().split("\n\n"):
        heading, _, body = paragraph.partition("\n")
        if heading.lower().startswith("usage: "):
            lines += [".PP", rf"\fB{roff(' '.join(paragraph.split()[1:]))}\fP"]
        elif heading.lower().startswith("example"):
            lines += [".PP", roff(heading.capitalize()), ".IP", ".EX"]
            lines += [roff(textwrap.dedent(body)), ".EE"]
        elif heading.endswith(":") and re.fullmatch(r"(  .*\n?)+", body):
            lines += [".PP", roff(heading[0].upper() + heading[1:])]
            for term, meaning in entries(body):
                lines += [".TP", rf"\fB{roff(term)}\fP", roff(meaning)]
        else:
            lines += [".PP", roff(paragraph)]
    return lines


def man_page(program: Program) -> str:
    summary, usage, description = program.help.split("\n\n", 2)
    lines = [f'.TH CIPHERBED 1 "" "cipherbed {program.version}"', ".nh", ".ad l", ".SH NAME"]
    lines += [r"cipherbed \- " + roff(summary.removeprefix("cipherbed ").rstrip("."))]
    lines += [".SH SYNOPSIS", *roff_of_help(usage), ".SH DESCRIPTION", *roff_of_help(description)]
    lines += [".SH COMMANDS"]
    for name, text in program.commands.items():
        lines += [f".SS {roff(name)}", *roff_of_help(text)]
    lines += [".SH SEE ALSO", "The manual, in share/doc/cipherbed under the same prefix."]
    return "\n".join(lines) + "\n"


COMPLETION = """\
# Completion for cipherbed, generated from its --help. What is not offered here is a file name.
_cipherbed() {
    local word=${COMP_WORDS[COMP_CWORD]} before= words=
    if ((COMP_CWORD == 1)) || [[ ${COMP_WORDS[1]} == help ]]; then
        words=@COMMANDS@
    elif [[ ${COMP_WORDS[COMP_CWORD - 1]} == --backend ]]; then
        before=${word%"${word##*,}"} words=@BACKENDS@
    elif [[ $word == -* ]]; then
        case ${COMP_WORDS[1]} in
@OPTIONS@
        esac
    fi
    mapfile -t COMPREPLY < <(compgen -P "$before" -W "$words" -- "${word#"$before"}")
}
complete -o default -F _cipherbed cipherbed
"""


def options(text: str) -> list[str]:
    terms = [term for term, _ in entries(text) if term.startswith("-")]
    return sorted({"--help", *OPTION.findall(" ".join(terms))})


def bash_completion(program: Program, backends: list[str]) -> str:
    cases = [
        f"        {name}) words={shlex.quote(' '.join(options(text)))} ;;"
        for name, text in program.commands.items()
    ]
    commands = [*program.commands, "help", "--help", "--version"]
    return (
        COMPLETION.replace("@COMMANDS@", shlex.quote(" ".join(commands)))
        .replace("@BACKENDS@", shlex.quote(" ".join(backends)))
        .replace("@OPTIONS@", "\n".join(cases))
    )
