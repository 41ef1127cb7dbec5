executable('ask', 'ask.c', dependencies: analyzers_dep)
