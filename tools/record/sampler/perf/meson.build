sampler_perf_sources = files(
  'perf_events.c',
  'perf_ring.c',
  'perf_source.c',
  'sampled_counter.c',
)
