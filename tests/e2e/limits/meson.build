executable('replay', 'replay.c', dependencies: [mmrec_dep, glib])

e2e_tests += {
  'limits': [
    'cuts',
    'failed_writes',
    'growth',
    'properties',
    'refusals',
  ],
}
