sampler_perf_sources = files(
  'perf_events.c',
  'perf_source.c',
)
