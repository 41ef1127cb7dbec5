e2e_tests += {
  'views': [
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
