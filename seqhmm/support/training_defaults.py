"""The defaults of training, apart from the task so that `seqhmm --help` shows them without importing NumPy."""

ALPHABET = "dna"
ORDER = 0
PERIOD = 1
STRAND = "forward"
PSEUDOCOUNT = 1.0
ITERATIONS = 200
TOLERANCE = 1e-7
RESTARTS = 3
RESTARTS_WITH_LABELS = 1
SEED = 0
RESIDUE_FRACTION = 0.5
