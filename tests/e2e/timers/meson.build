e2e_tests += {'timers': ['gaps', 'harm', 'samples']}
