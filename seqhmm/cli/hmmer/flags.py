"""Flags as HMMER reads them, and the banner of its reports."""

from argparse import Action, ArgumentParser, ArgumentTypeError, Namespace
from collections.abc import Callable, Sequence
from importlib.metadata import version
from typing import Any, NoReturn

from seqhmm.errors import OptionError

HMMER_VERSION = "3.3.2"  # whose text is written
RULE = "# " + " ".join("-" * 36)

# HMMER's flags that a program may lack here. They are listed so that no abbreviation changes its meaning.
_OTHER_FLAGS = {
    "hmmsearch": "--pfamtblout --textw",
    "hmmscan": "--pfamtblout --textw",
    "nhmmer": "--dfamtblout --aliscoresout --hmmout --textw --popen --pextend --mxfile "
    "--seed_max_depth --seed_sc_thresh --seed_sc_density --seed_drop_max_len --seed_drop_lim --seed_req_pos "
    "--seed_consens_match --seed_ssv_length --qsingle_seqs --w_beta --block_length",
    "hmmbuild": "--fragthresh --wpb --wgsc --wblosum --wnone --wgiven --wid --eent --eclust --enone --eset "
    "--ere --esigma --eid --pnone --plaplace --mx --mxfile --popen --pextend --EmL --EmN --EvL --EvN --EfL --EfN "
    "--Eft --stall --seed --w_beta --w_length --maxinsertlen",
    "hmmalign": "--mapali",
}


def banner(program: str, purpose: str) -> str:
    """Word the first lines of a report or of `-h`, down to the rule.

    Pipelines take the program from the first line and the version from the second, so both keep HMMER's form.
    """
    return (
        f"# {program} :: {purpose}\n"
        f"# HMMER {HMMER_VERSION} (as written by seqhmm {version('seqhmm')}); http://hmmer.org/\n"
        "# This is the output of seqhmm, standing in for HMMER.\n"
        f"{RULE}\n"
    )


def number(kind: type, is_valid: Callable[[Any], bool], wanted: str) -> Callable[[str], Any]:
    """Make the reader of a flag's number."""

    def read(text: str) -> Any:
        try:
            if is_valid(value := kind(text)):
                return value
        except ValueError:
            pass
        raise ArgumentTypeError(f"expected {wanted}, not {text!r}")

    return read


COUNT = number(int, lambda value: value >= 0, "a whole number from 0")


class Flags(ArgumentParser):
    """The flags of one program. Declare them with `add_argument`, and read them with `parse`."""

    def __init__(self, program: str, purpose: str) -> None:
        super().__init__(prog=program, add_help=False, allow_abbrev=False)
        self.banner = banner(program, purpose)
        self.add_argument("-h", action="help", help="show this help")

    def parse(self, arguments: Sequence[str]) -> Namespace:
        """Read the flags and then the files. `-h` prints the help and exits.

        Raises:
            OptionError: A flag is unsupported, repeated, or has a bad value, or there are too few or too many files.
        """
        rest = list(arguments)
        values: dict[str, str | None] = {}
        while rest and rest[0].startswith("-") and rest[0] not in ("-", "--"):
            flag, value = self._take_flag(rest)
            if flag in values:
                self.error(f"{flag} is given twice")
            values[flag] = value
        files = rest[1:] if rest[:1] == ["--"] else rest
        # Joined to its flag, a value such as -1e3 cannot be taken for another flag.
        spelt_out = [flag if value is None else f"{flag}={value}" for flag, value in values.items()]
        options, surplus = self.parse_known_args([*spelt_out, "--", *files])
        if surplus:
            self.error(f"too many arguments: {' '.join(surplus)}; flags go before the files")
        return options

    def format_help(self) -> str:
        """Put the banner before the list of flags."""
        return self.banner + super().format_help()

    def error(self, message: str) -> NoReturn:
        """Fail as the rest of seqhmm does."""
        raise OptionError(f"{self.prog}: {message}")

    def _supported(self) -> dict[str, Action]:
        return {flag: action for action in self._actions for flag in action.option_strings}

    def _take_flag(self, arguments: list[str]) -> tuple[str, str | None]:
        """Remove the first flag from `arguments`, and return its full name and any value."""
        word = arguments.pop(0)
        if word.startswith("--"):
            start, _, value = word.partition("=")
            flag = self._complete(start)
        else:
            flag, value = word[:2], word[2:]
        action = self._supported().get(flag)
        if action is None:
            self.error(f"seqhmm does not support {flag}; -h lists the flags that it does")
        if value or action.nargs == 0:
            return flag, value or None
        if not arguments or arguments[0].startswith("--"):
            self.error(f"{flag} needs a value")
        return flag, arguments.pop(0)

    def _complete(self, start: str) -> str:
        """Spell out an abbreviation. What fits no flag is returned as it is."""
        known = {*self._supported(), *_OTHER_FLAGS[self.prog].split()}
        fitting = sorted(flag for flag in known if flag.startswith(start))
        if start in known or not fitting:
            return start
        if len(fitting) > 1:
            self.error(f"{start} could mean {' or '.join(fitting)}")
        return fitting[0]
