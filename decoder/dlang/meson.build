dlang_sources = files(
  'log.c',
  'reader.c',
)
