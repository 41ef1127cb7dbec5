timeline_sources = files(
  'trace.c',
  'trace_plan.c',
  'trace_samples.c',
  'tracks.c',
)
