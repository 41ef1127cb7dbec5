text_sources = files(
  'change_text.c',
  'escape.c',
  'short_name.c',
  'table.c',
  'table_csv.c',
  'table_formats.c',
  'table_json.c',
  'table_markdown.c',
  'table_terminal.c',
  'terminal.c',
  'text.c',
  'writer.c',
)
