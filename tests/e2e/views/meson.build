e2e_tests += {
  'views': [
    'annotate',
    'callgraph',
    'edit',
    'groups',
    'merge',
    'terminal',
    'totals',
    'traces',
    'viewers',
  ],
}
