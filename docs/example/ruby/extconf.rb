require "mkmf"

create_makefile "label"
