summary_sources = files(
  'distribution.c',
  'groups.c',
  'series.c',
  'summary.c',
  'summary_tables.c',
  'wait_summary.c',
)
