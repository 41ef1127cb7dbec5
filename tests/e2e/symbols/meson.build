executable('ask', 'ask.c', dependencies: analyzers_dep)

e2e_tests += {
  'symbols': ['binaries', 'engines', 'identity', 'kernel', 'lines', 'live', 'running', 'side_files',
              'spaces', 'unwinding'],
}
