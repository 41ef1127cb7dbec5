executable('workload', 'workload.c', dependencies: [mmrec_dep, threads])
