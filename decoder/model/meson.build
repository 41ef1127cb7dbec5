model_sources = files(
  'calls.c',
  'data.c',
  'model.c',
  'progress.c',
  'rustc.c',
  'source.c',
  'stack_table.c',
  'sums.c',
)
