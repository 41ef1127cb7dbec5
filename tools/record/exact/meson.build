if not has_exact
  exact_dep = declare_dependency(sources: files('absent.c'))
  subdir_done()
endif

exact_dep = declare_dependency(
  dependencies: decoder_dep,
  sources: files(
    'channels.c',
    'code_map.c',
    'code_names.c',
    'counted_process.c',
    'counted_threads.c',
    'counts.c',
    'exact.c',
    'function_tables.c',
    'ledgers.c',
    'profile_writer.c',
    'record_decoder.c',
  ),
)
