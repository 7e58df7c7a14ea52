# The cluster path on this machine: each job is a process of its own, submitted and polled as on a cluster.
executor: cluster-generic
cluster-generic-submit-cmd: submit
cluster-generic-status-cmd: status
cluster-generic-cancel-cmd: cancel
jobs: 4
retries: 1
rerun-incomplete: true
seconds-between-status-checks: 1
