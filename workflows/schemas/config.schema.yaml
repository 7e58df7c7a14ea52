$schema: "https://json-schema.org/draft/2020-12/schema"
description: Settings of the seqhmm workflow. Options mean what they do on the command line.
type: object
additionalProperties: false
required: [samples]
oneOf:
  - required: [model]
  - required: [train]
properties:
  samples: {type: string, description: A TSV with the columns sample and path}
  model: {type: string}
  shards: {type: integer, minimum: 1, maximum: 10000}
  threads: {type: integer, minimum: 1}
  mem_mb: {type: integer, minimum: 1}
  device: {enum: [cpu, cuda]}
  keep: {type: string, pattern: '^(fa|fasta|fna|faa|fq|fastq)(\.(gz|bgz|bz2|xz|zst))?$', description: The suffix of the records that pass}
  whole_scores: {type: boolean, description: For the report}

  "null": {type: string}
  mode: {enum: [local, unihit, glocal, glocal-unihit]}
  strand: {enum: [forward, both, best]}
  window: {type: integer, minimum: 1}
  step: {type: integer, minimum: 1}
  regions: {type: string}
  feature: {type: string}
  outside: {type: boolean}
  upstream: {type: integer, minimum: 1}
  invert: {type: boolean}
  paired: {type: boolean}
  best: {type: boolean}
  top: {type: integer, minimum: 1}
  per_file: {type: boolean}
  min_bits: {type: [number, string], description: YAML reads 1e3 as text}
  p_values: {type: boolean}
  max_evalue: {type: [number, string], description: YAML reads 1e-5 as text}
  cutoff: {enum: [ga, tc, nc]}
  thresholds: {type: string}
  targets: {type: integer, minimum: 1}
  no_filters: {type: boolean}
  translate: {type: boolean}
  genetic_code: {type: integer, minimum: 1}
  force_alphabet: {type: boolean}

  train:
    type: object
    additionalProperties: false
    oneOf:
      - required: [sequences]
      - required: [alignments]
    properties:
      sequences: {type: [string, array], items: {type: string}, minItems: 1}
      alignments: {type: [string, array], items: {type: string}, minItems: 1}
      hand: {type: boolean}
      residue_fraction: {type: number, minimum: 0, maximum: 1}
      single_sequence: {type: boolean}
      input_format: {type: string}
      from: {type: string}
      states: {type: [integer, string, object]}
      labels: {type: string}
      label: {type: string}
      regions: {type: string}
      feature: {type: string}
      outside: {type: boolean}
      upstream: {type: integer, minimum: 1}
      order: {type: integer, minimum: 0}
      period: {type: integer, minimum: 1}
      strand: {enum: [forward, both]}
      per_file: {type: boolean}
      alphabet: {type: string}
      pseudocount: {type: [number, string], minimum: 0}
      iterations: {type: integer, minimum: 1}
      tolerance: {type: [number, string], description: YAML reads 1e-6 as text}
      fix: {enum: [transitions, emissions]}
      restarts: {type: integer, minimum: 1}
      seed: {type: integer, minimum: 0}
      name: {type: string}

  decode:
    type: [boolean, object]
    additionalProperties: false
    properties:
      regions: {type: [string, "null"], description: null decodes whole records where scoring has regions}
      feature: {type: string}
      outside: {type: boolean}
      upstream: {type: integer, minimum: 1}
      method: {enum: [viterbi, posterior]}
      label: {type: [string, array], items: {type: string}}
      max_evalue: {type: [number, string], description: YAML reads 1e-5 as text}
      cutoff: {enum: [ga, tc, nc]}
      thresholds: {type: string}
      targets: {type: integer, minimum: 1}
      no_filters: {type: boolean}
      min_bits: {type: [number, string]}
      domain_evalue: {type: [number, string]}
      domain_bits: {type: [number, string]}
      no_overlap: {type: boolean}
      max_pvalue: {type: [number, string], description: YAML reads 1e-5 as text}
      "null": {type: string}
      min_gap: {type: integer, minimum: 1}
