subdir('record')
subdir('mmrec')
subdir('mmprof')
subdir('completion')

meson.override_find_program('mmrec', mmrec)
meson.override_find_program('mmprof', mmprof)
