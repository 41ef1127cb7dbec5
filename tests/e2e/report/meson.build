e2e_tests += {'report': ['fronts', 'fronts_corpus', 'page', 'page_data']}
