measureme_sources = files(
  'crox.c',
  'mm_aggregate.c',
  'mm_diff.c',
  'mm_summary.c',
  'mmview.c',
  'notation.c',
  'results.c',
  'stack_collapse.c',
)
