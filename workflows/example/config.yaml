samples: workflows/example/samples.tsv
model: cpg-plus,cpg-minus
null: background
window: 500
step: 250
shards: 2
