"""One self-contained page, and summaries, from score tables."""

import json
import math
import os
from collections import Counter
from collections.abc import Mapping
from contextlib import ExitStack
from importlib import resources
from typing import Any

import jinja2
import numpy as np
import pyarrow as pa

from seqhmm.errors import OptionError
from seqhmm.formats import table
from seqhmm.formats.outputs import open_output, refuse_one_file_twice, refuse_overwriting
from seqhmm.formats.paths import Destination, PathLike, stem
from seqhmm.formats.table_reader import read_scores, standardised
from seqhmm.reporting import plots
from seqhmm.reporting.digest import Digest, ModelSummary
from seqhmm.strings import Text, distinct_names

# These keep the page small and quick, whatever the tables.
MOST_SECTIONS = 16
MOST_SUMMARY_ROWS = 1000
MOST_COMPARED = 48


def _named(tables: tuple[Any, ...]) -> dict[str, Any]:
    if len(tables) == 1 and isinstance(tables[0], Mapping):
        return {str(name): source for name, source in tables[0].items()}
    sources = [source for item in tables for source in (item if isinstance(item, list | tuple) else [item])]
    names = ["scores" if isinstance(source, pa.Table) else stem(source).removesuffix(".scores") for source in sources]
    holders = Counter(names)
    names = [
        name if holders[name] == 1 or isinstance(s, pa.Table) else os.fspath(s)
        for name, s in zip(names, sources, strict=True)
    ]
    return dict(zip(distinct_names(names), sources, strict=True))


def _highest(by_sample: list[list[ModelSummary]], count: int) -> list[ModelSummary]:
    """Each sample's best models in turn, as many as fit, in their own order."""
    ranked = []
    for sample, summaries in enumerate(by_sample):
        order = np.argsort([-summary.max_bits for summary in summaries], kind="stable")
        ranked += [(rank, sample, model) for rank, model in enumerate(order.tolist())]
    return [by_sample[sample][model] for sample, model in sorted(item[1:] for item in sorted(ranked)[:count])]


def _summary_tsv(summaries: list[ModelSummary]) -> bytes:
    rows: dict[str, Any] = {}
    for name, column in zip(ModelSummary._fields, zip(*summaries, strict=True), strict=True):
        is_text = isinstance(column[0], str)
        rows[name] = Text.of(column) if is_text else np.array(column)
    return table.tsv_header(rows) + table.to_tsv(rows)


def _multiqc_json(by_sample: list[list[ModelSummary]]) -> bytes:
    """One row for each sample. In JSON, names such as 007 stay text."""
    data: dict[str, dict[str, Any]] = {}
    for summaries in by_sample:
        (best,) = _highest([summaries], 1)
        data[best.sample] = {"rows": sum(s.rows for s in summaries), "impossible": sum(s.impossible for s in summaries)}
        if not math.isnan(best.max_bits):
            data[best.sample] |= {"highest_bits": best.max_bits, "median_bits": best.median_bits}
    content = {
        "id": "seqhmm",
        "section_name": "seqhmm",
        "description": "Log-odds scores in bits. With several models, the median is that of the highest-scoring one.",
        "plot_type": "table",
        "pconfig": {"id": "seqhmm_table", "title": "seqhmm: scores"},
        "data": data,
    }
    return json.dumps(content, indent=1).encode()


def report(
    *tables: PathLike | pa.Table | Mapping[str, Any] | list,
    output: Destination,
    summary: Destination | None = None,
    multiqc: Destination | None = None,
) -> None:
    """Write one HTML page on score tables. Each is a sample, and is held in memory in its turn.

    Args:
        tables: TSV or Parquet files, each named after its stem less `.scores`; Arrow tables; or a mapping by name.
        summary: Also write a TSV with a row for each sample and model.
        multiqc: Also write a table for MultiQC, which finds it if the name ends in `_mqc.json`.
    """
    sources = _named(tables)
    if not sources:
        raise OptionError("a report needs at least one table")
    files = [file for file in (output, summary, multiqc) if file is not None]
    for file in files:
        refuse_overwriting(file, sources.values())
    refuse_one_file_twice(files)
    by_sample: list[list[ModelSummary]] = []
    sections: list[dict[str, Any]] = []
    with plots.styled():
        for name, source in sources.items():
            digest = Digest(name, standardised(source) if isinstance(source, pa.Table) else read_scores(source))
            by_sample.append(digest.summaries or [ModelSummary(name, "", 0, 0, 0, *[math.nan] * 6)])
            if len(sections) < MOST_SECTIONS:
                counts = {"models": len(digest.models), "plotted": len(digest.plotted)}
                extremes = {"best": digest.extremes(best=True), "worst": digest.extremes(best=False)}
                sections.append({"name": name, "picture": plots.sample_picture(digest), **counts, **extremes})
            del digest  # or it would stay in memory while the next one is read
        compared = [summary for summary in _highest(by_sample, MOST_COMPARED) if not math.isnan(summary.max_bits)]
        comparison = plots.comparison_picture(compared) if len(sources) > 1 and compared else None

    summaries, shown = [summary for own in by_sample for summary in own], _highest(by_sample, MOST_SUMMARY_ROWS)
    environment = jinja2.Environment(autoescape=True, trim_blocks=True)
    page = environment.from_string((resources.files(__name__) / "page.html").read_text("utf-8")).render(
        row_count=sum(summary.rows for summary in summaries),
        sample_count=len(sources),
        summaries=shown,
        summaries_left_out=len(summaries) - len(shown),
        comparison=comparison,
        sections=sections,
    )
    contents = page.lstrip().encode(errors="backslashreplace"), _summary_tsv(summaries), _multiqc_json(by_sample)
    with ExitStack() as stack:
        for wanted, content in zip((output, summary, multiqc), contents, strict=True):
            if wanted is not None:
                stack.enter_context(open_output(wanted)).write(content)
