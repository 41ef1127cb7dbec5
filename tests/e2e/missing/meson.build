e2e_tests += {'missing': ['children']}
