handles_sources = files(
  'file_names.c',
  'handle.c',
  'handle_strings.c',
)
