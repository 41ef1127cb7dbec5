analyzers_sources += files(
  'comparison.c',
  'document.c',
  'run.c',
  'run_reader.c',
  'saved_summary.c',
)
