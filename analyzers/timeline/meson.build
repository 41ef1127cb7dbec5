timeline_sources = files(
  'trace.c',
  'trace_fit.c',
  'trace_folding.c',
  'trace_names.c',
  'trace_places.c',
  'trace_samples.c',
  'tracks.c',
)
