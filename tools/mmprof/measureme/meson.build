compat_command_sources = files(
  'compat_commands.c',
)

# The links are relative wherever both folders are below the prefix, so an installation can move.
links_folder = get_option('libexecdir') / 'mmprof'
way_to_prefix = ''
foreach step : links_folder.split('/')
  way_to_prefix = way_to_prefix / '..'
endforeach
if fs.is_absolute(links_folder)
  way_to_prefix = get_option('prefix')
endif

foreach name : ['crox', 'flamegraph', 'mmedit', 'mmview', 'stack_collapse', 'summarize']
  install_symlink(name,
    install_dir: links_folder,
    pointing_to: way_to_prefix / get_option('bindir') / 'mmprof',
  )
endforeach
