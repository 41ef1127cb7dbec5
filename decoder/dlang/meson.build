decoder_sources += files('log.c', 'reader.c')
