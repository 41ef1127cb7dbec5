analyzers_sources += files(
  'aggregate.c',
  'artifacts.c',
  'diff.c',
  'edges.c',
  'events.c',
  'notation.c',
  'results.c',
  'stacks.c',
  'summary.c',
  'trace.c',
  'truncate.c',
)
