"""reporter sign SOURCE --decision approve|reject --as IDENTITY --role ROLE --key FILE"""

import argparse
import sys

from reporter.cli.flags import add_options, given_options
from reporter.cli.verify import SOURCE_FORMS
from reporter.errors import InputError


def configure(parser: argparse.ArgumentParser) -> None:
    add = parser.add_argument
    add("source", metavar="SOURCE", help=SOURCE_FORMS)
    add("--decision", required=True, choices=("approve", "reject"), type=str.lower)
    add("--as", required=True, dest="identity", help="who you are in the policy and the allowed signers")
    add("--role", required=True, help="the policy's role that you sign in")
    add("--key", required=True, metavar="FILE", help="an SSH private key, or the public key of one in your agent")
    add("--comment", default="", metavar="TEXT")
    add("--condition", action="append", default=[], metavar="TEXT", help="a condition of the decision; repeats")
    add("--waive", action="append", default=[], metavar="GATE=REASON", help="approve over this gate; repeats")
    add("--expires", metavar="DATE", help="the approval's last day, as YYYY-MM-DD (default: by valid_days)")
    add("--rescore", action="store_true", help="load the model, which runs its code, and check its predictions")
    add("--accept-unchecked", action="store_true", help="approve although an input is out of reach, and record that")
    add("--report", metavar="ID", help="the report that you read; a newer one is then refused")
    add("--yes", action="store_true", help="do not ask before signing")
    add_options(
        parser, only=("tracking_uri", "config", "history", "actuals", "reference", "against", "predict_on", "lang")
    )


def run(arguments: argparse.Namespace) -> int:
    from reporter.workflows.sign import sign

    def show(text: str) -> None:
        print(text, end="\n\n", flush=True)
        if not arguments.yes and sys.stdin and sys.stdin.isatty():
            print("Sign this? [y/N] ", end="", file=sys.stderr, flush=True)
            if sys.stdin.readline().strip().lower() not in ("y", "yes"):
                raise InputError("Nothing was signed.")

    pairs = (text.partition("=") for text in arguments.waive)
    state = sign(
        arguments.source,
        decision=arguments.decision,
        identity=arguments.identity,
        role=arguments.role,
        key=arguments.key,
        comment=arguments.comment,
        conditions=arguments.condition,
        waivers={name.strip(): reason.strip() for name, _, reason in pairs},
        expires=arguments.expires,
        rescore=arguments.rescore,
        accept_unchecked=arguments.accept_unchecked,
        report=arguments.report,
        show=show,
        **given_options(arguments),
    )
    print(f"Signed, in runs:/{state.subject.run_id}/reports/{state.subject.report}/signoffs")
    print(f"Status: {state.status}", *state.problems, sep="\n- ")
    return 0
