input_sources = files(
  'formats.c',
  'inputs.c',
  'parallel.c',
  'paths.c',
  'profile_choice.c',
  'raw_records.c',
  'timeline.c',
  'visit.c',
)
