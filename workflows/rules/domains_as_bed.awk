# The BED6 of `seqhmm decode -o x.bed` from its table of domains, which spares a second search.
# It follows `to_bed` in seqhmm/formats/tables/features.py, and a test compares the two.

function unquoted(cell) {
    if (cell ~ /^"/) {
        cell = substr(cell, 2, length(cell) - 2)
        gsub(/""/, "\"", cell)
    }
    return cell
}

BEGIN { FS = "\t" }

NR > 1 {
    id = unquoted($1)
    if (tolower(id) ~ /^([#!>]|track|browser|visibility|chrom$)/ || id == "") {
        print "bedtools would skip the lines of the id \"" id "\"; rename the record" > "/dev/stderr"
        exit 1
    }
    if ($3 <= $2) {
        print "a row on \"" id "\" runs across the origin, which BED cannot hold" > "/dev/stderr"
        exit 1
    }
    score = $5 < 0 ? 0 : $5 > 1000 ? 1000 : $5
    printf "%s\t%s\t%s\t%s\t%.0f\t%s\n", id, $2, $3, unquoted($4), score, $6
}
