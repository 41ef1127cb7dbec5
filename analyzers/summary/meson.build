summary_sources = files(
  'distribution.c',
  'groups.c',
  'series.c',
  'summary.c',
  'summary_order.c',
  'summary_samples.c',
  'summary_tables.c',
  'wait_summary.c',
)
