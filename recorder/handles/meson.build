handles_sources = files(
  'file_names.c',
  'handle.c',
)
