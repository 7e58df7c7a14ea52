if TRAIN:

    rule train:
        input:
            sequences=lambda _: TRAIN.get("alignments") or TRAIN["sequences"],
            others=files_among(TRAIN.get("from")) + as_named(TRAIN.get("labels")) + as_named(TRAIN.get("regions")),
        output:
            TRAINED_MODEL,
        log:
            "logs/train.log",
        benchmark:
            "logs/benchmarks/train.tsv"
        conda:
            "../envs/seqhmm.yaml"
        threads: THREADS
        resources:
            mem_mb=memory,
        params:
            seqhmm=lambda _: SEQHMM,
            arguments=lambda _: [*flags(ALPHABET_OPTION | TRAIN | {"sequences": None, "alignments": None}), "--"],
        shell:
            "{params.seqhmm:q} train --threads {threads} -o {output:q} {params.arguments:q} {input.sequences:q} 2> {log:q}"
