rule report:
    input:
        TABLES,
    output:
        page="results/report.html",
        summary="results/summary.tsv",
        multiqc="results/seqhmm_mqc.json",
    log:
        "logs/report.log",
    benchmark:
        "logs/benchmarks/report.tsv"
    conda:
        "../envs/seqhmm.yaml"
    threads: 1
    resources:
        # The largest table is held in memory, at about twice its size on disk.
        mem_mb=lambda _, input: 1000 + 2 * max(os.path.getsize(table) for table in input) // 10**6,
    params:
        seqhmm=lambda _: SEQHMM,
        arguments=lambda _: [*flags({"whole_scores": SETTINGS.get("whole_scores", has_profiles())}), "--"],
    shell:
        "{params.seqhmm:q} report -o {output.page:q} --summary {output.summary:q} --multiqc {output.multiqc:q}"
        " {params.arguments:q} {input:q} 2> {log:q}"
