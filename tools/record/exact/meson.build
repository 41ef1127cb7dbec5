if not has_exact
  exact_dep = declare_dependency(sources: files('absent.c'))
  subdir_done()
endif

exact_dep = declare_dependency(
  dependencies: elf_dep,
  sources: files(
    'chooser.c',
    'exact.c',
    'hub.c',
    'labels.c',
    'launch.c',
    'process.c',
    'run.c',
    'transcript.c',
  ),
)
