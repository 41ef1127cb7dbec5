counters_sources = files(
  'clock.c',
  'counter.c',
  'cpu.c',
  'events.c',
  'meter.c',
  'perf.c',
  libpfm.found() ? 'pfm.c' : 'pfm_absent.c',
)
