# Add your site's account and partition: --default-resources slurm_account=... slurm_partition=... runtime=...
executor: slurm
jobs: 200
retries: 2
latency-wait: 60
rerun-incomplete: true
default-resources:
  runtime: 120
