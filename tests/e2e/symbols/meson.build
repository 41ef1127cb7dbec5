executable('ask', 'ask.c', dependencies: reader_core_dep)

e2e_tests += {
  'symbols': ['binaries', 'engines', 'identity', 'kernel', 'lines', 'live', 'running', 'side_files',
              'spaces', 'unwinding'],
}
