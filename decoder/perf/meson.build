perf_sources = files(
  'call_chain.c',
  'contents.c',
  'load.c',
  'markers.c',
  'processes.c',
  'reader.c',
  'record_listing.c',
  'sample_events.c',
  'sample_stacks.c',
)
