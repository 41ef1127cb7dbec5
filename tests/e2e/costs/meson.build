executable('library_user', 'library_user.c', dependencies: mmprof_dep)
executable('stack_walker', 'stack_walker.c', dependencies: mmprof_dep)

e2e_tests += {
  'costs': [
    'choice',
    'dlang',
    'dlang_corpus',
    'dlang_files',
    'limits',
    'sample_verbs',
    'sampled',
    'sampled_runs',
    'stored_stacks',
    'waiting',
  ],
}
