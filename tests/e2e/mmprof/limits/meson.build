executable('replay', 'replay.c', dependencies: [mmrec_dep, glib])
