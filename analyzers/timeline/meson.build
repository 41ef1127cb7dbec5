timeline_sources = files(
  'folding.c',
  'trace.c',
  'trace_flames.c',
  'trace_plan.c',
  'trace_samples.c',
  'tracks.c',
)
