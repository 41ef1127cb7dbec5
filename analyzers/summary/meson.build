summary_sources = files(
  'distribution.c',
  'groups.c',
  'series.c',
  'stack_items.c',
  'summary.c',
  'summary_tables.c',
  'wait_summary.c',
)
