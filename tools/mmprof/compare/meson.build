mmprof_sources += files('aggregate.c', 'check.c', 'diff.c', 'runs.c')
