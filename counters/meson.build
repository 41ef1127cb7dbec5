counters_sources = files('clock.c', 'counter.c')
