input_sources = files(
  'choice.c',
  'formats.c',
  'inputs.c',
  'parallel.c',
  'raw_records.c',
  'time_range.c',
  'timeline.c',
  'visit.c',
)
