e2e_tests += {'sampler': ['builds', 'costs', 'peers', 'scopes', 'sessions', 'stacks', 'waits']}
