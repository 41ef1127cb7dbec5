model_sources = files(
  'calls.c',
  'data.c',
  'gzip_stream.c',
  'model.c',
  'progress.c',
  'rustc.c',
  'sample_tally.c',
  'source.c',
  'stack_table.c',
)
