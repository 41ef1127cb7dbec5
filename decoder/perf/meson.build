decoder_sources += files(
  'description.c',
  'file.c',
  'record.c',
  'records.c',
  'stream.c',
)
decoder_needs += dependency('libzstd')
