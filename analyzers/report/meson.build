report_sources = files(
  'figures.c',
  'lanes.c',
  'lanes_output.c',
  'listings.c',
  'marks.c',
  'modes.c',
  'overview.c',
  'payload.c',
  'report.c',
  'slices.c',
)
