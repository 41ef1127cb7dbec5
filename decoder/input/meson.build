input_sources = files(
  'formats.c',
  'inputs.c',
  'parallel.c',
  'raw_records.c',
  'timeline.c',
  'visit.c',
)
