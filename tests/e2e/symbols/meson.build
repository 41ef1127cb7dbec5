e2e_tests += {
  'symbols': ['binaries', 'identity', 'kernel', 'live', 'side_files', 'spaces', 'unwinding'],
}
