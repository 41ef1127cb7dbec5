if not has_exact
  exact_dep = declare_dependency(sources: files('absent.c'))
  subdir_done()
endif

exact_dep = declare_dependency(
  dependencies: decoder_dep,
  sources: files(
    'exact.c',
    'function_filter.c',
    'hub.c',
    'process_tree.c',
    'record_decoder.c',
  ),
)
