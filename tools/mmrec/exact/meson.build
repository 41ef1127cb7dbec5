if not has_exact
  exact_dep = declare_dependency(sources: files('absent.c'))
  subdir_done()
endif

exact_dep = declare_dependency(
  compile_args: [
    '-DINSTALLED_COMMANDS="@0@"'.format(get_option('prefix') / get_option('bindir')),
    '-DINSTALLED_TOOLS="@0@"'.format(get_option('prefix') / exact_tool_folder),
  ],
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
