"""What score tables look like."""

HEADER = "id\tlength\tmodel\tbits\tbits_per_residue\tlog_p\tlog_p_null\tfile\trecord\n"
