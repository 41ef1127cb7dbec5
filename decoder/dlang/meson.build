dlang_sources = files(
  'reader.c',
)
