inspect_sources = files(
  'dump.c',
  'event_counts.c',
  'info.c',
)
