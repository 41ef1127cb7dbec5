executable('workload', 'workload.c', dependencies: [mmrec_dep, threads])

e2e_tests += {
  'compare': [
    'aggregate',
    'baseline',
    'counted',
    'diff',
    'flame_diff',
    'limits',
    'refusals',
    'reports',
    'scale',
  ],
}
