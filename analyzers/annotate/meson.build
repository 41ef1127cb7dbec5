analyzers_sources += files(
  'annotation.c',
  'listing.c',
  'module_file.c',
  'output.c',
  'source_file.c',
)
