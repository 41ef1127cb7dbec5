summary_sources = files(
  'argument_sums.c',
  'argument_tables.c',
  'distribution.c',
  'groups.c',
  'series.c',
  'stack_items.c',
  'summary.c',
  'summary_tables.c',
  'wait_summary.c',
)
