"""Running Snakemake's command line in a fork of a process that has imported it, which takes over a second."""

import multiprocessing
import os
import sys
import tempfile

_TIMEOUT_SECONDS = 400
_PRELOADED = ["snakemake.cli", "snakemake.utils", "smart_open", "jsonschema", "pulp"]


def _main(arguments, environment, log):
    from snakemake.cli import main

    os.environ.clear()
    os.environ.update(environment)
    descriptor = os.open(log, os.O_WRONLY | os.O_APPEND)
    for standard_stream in 1, 2:
        os.dup2(descriptor, standard_stream)
    sys.argv = ["snakemake", *arguments]
    main()


def snakemake(*arguments, fails=False):
    """Run it in this folder, check its exit status, and return all that it printed."""
    context = multiprocessing.get_context("forkserver")
    context.set_forkserver_preload(_PRELOADED)
    with tempfile.NamedTemporaryFile("r") as log:
        process = context.Process(target=_main, args=(list(map(str, arguments)), dict(os.environ), log.name))
        process.start()
        try:
            process.join(_TIMEOUT_SECONDS)
            printed = log.read()
            assert process.exitcode == (1 if fails else 0), printed
        finally:
            process.kill()
    return printed
