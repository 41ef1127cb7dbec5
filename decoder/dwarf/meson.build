# Files, lines and inlined calls, from debug information.
dwarf_sources = files(
  'debug_info.c',
  'expression.c',
  'inline_scopes.c',
  'sections.c',
  'split.c',
  'unwind_rules.c',
)
