text_sources = files(
  'escape.c',
  'json_writer.c',
  'short_name.c',
  'table.c',
  'table_formats.c',
  'terminal.c',
  'text.c',
  'writer.c',
)
