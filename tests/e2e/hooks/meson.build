e2e_tests += {'hooks': ['choosing', 'flow', 'neighbours']}
