inspect_sources = files(
  'dump.c',
  'dump_records.c',
  'event_counts.c',
  'info.c',
  'info_processes.c',
  'info_text.c',
)
