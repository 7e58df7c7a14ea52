"""Reading score tables back."""

import pyarrow as pa
from pyarrow import csv, parquet

from seqhmm.errors import InputError, located
from seqhmm.formats.files import PathLike, open_input, refuse_utf16

_NAME = pa.dictionary(pa.int32(), pa.string())
_REQUIRED = {"id": pa.string(), "length": pa.int64(), "model": _NAME, "bits": pa.float64()}
_OPTIONAL = {"file": _NAME, "record": pa.int64(), "start": pa.int64(), "end": pa.int64(), "strand": _NAME}


def _wanted(names: list[str]) -> dict[str, pa.DataType]:
    for name in _REQUIRED:
        if name not in names:
            raise InputError(f"no column {name!r}; expected a tab-separated or Parquet table from `seqhmm score`")
    return {name: kind for name, kind in (_REQUIRED | _OPTIONAL).items() if name in names}


def standardised(table: pa.Table) -> pa.Table:
    """The columns that a report uses, in their types. Names come as dictionaries, each shared by all chunks."""
    columns = {name: table[name].cast(kind) for name, kind in _wanted(table.column_names).items()}
    for name, column in columns.items():
        if column.null_count:
            raise InputError(f"the column {name!r} has an empty cell")
    return pa.table(columns).unify_dictionaries()


def read_scores(path: PathLike) -> pa.Table:
    with located(path), open_input(path) as stream:
        head = stream.peek(1)
        refuse_utf16(head)
        try:
            if head.startswith(b"PAR1"):
                file = parquet.ParquetFile(pa.py_buffer(stream.read()), read_dictionary=["model"])
                return standardised(file.read(list(_wanted(file.schema_arrow.names))))
            header = (head.decode("utf-8-sig", errors="replace").splitlines() or [""])[0]
            wanted = _wanted([name.strip('"') for name in header.split("\t")])
            parsing = csv.ParseOptions(delimiter="\t", newlines_in_values=True)
            converting = csv.ConvertOptions(column_types=wanted, include_columns=list(wanted), null_values=[""])
            return standardised(csv.read_csv(stream, csv.ReadOptions(block_size=1 << 23), parsing, converting))
        except (pa.ArrowException, OSError) as error:
            raise InputError(f"not a whole score table: {str(error)[:300]}") from None
