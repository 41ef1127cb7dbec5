compare_sources = files(
  'aggregate.c',
  'comparison.c',
  'conditions.c',
  'diff.c',
  'document.c',
  'run.c',
  'run_reader.c',
  'run_text.c',
  'spreads.c',
  'stack_union.c',
)
