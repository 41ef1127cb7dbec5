e2e_tests += {
  'views': [
    'annotate',
    'callgraph',
    'edit',
    'groups',
    'locations',
    'merge',
    'terminal',
    'totals',
    'traces',
    'viewers',
  ],
}
