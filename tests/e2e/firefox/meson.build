e2e_tests += {
  'firefox': [
    'scopes',
  ],
}
