executable('ask', 'ask.c', dependencies: reader_core_dep)

e2e_tests += {
  'symbols': ['binaries', 'identity', 'kernel', 'live', 'side_files', 'spaces', 'unwinding'],
}
