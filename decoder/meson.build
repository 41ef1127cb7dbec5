# The lower half of libmmprof, which analyzers/ builds.
decoder_sources = files(
  'error.c',
  'formats.c',
  'inputs.c',
  'mm/events.c',
  'mm/file.c',
  'mm/index.c',
  'mm/labels.c',
  'mm/metadata.c',
  'mm/reader.c',
  'mm/strings.c',
  'model.c',
  'names.c',
  'paths.c',
  'rustc.c',
  'source.c',
  'timeline.c',
)
