executable('phases', 'phases.c', dependencies: mmrec_static_dep)

e2e_tests += {
  'firefox': [
    'page',
    'samples',
    'scopes',
    'viewers',
  ],
}
