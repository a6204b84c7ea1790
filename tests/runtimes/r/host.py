"""Boots R from another language, as rpy2 does."""

import ctypes
import sys

r = ctypes.CDLL(sys.argv[1], ctypes.RTLD_GLOBAL)
r.Rf_initialize_R(3, (ctypes.c_char_p * 3)(b"R", b"--vanilla", b"--no-echo"))
r.setup_Rmainloop()
code = b"cat(length(lapply(1:4, function(i) numeric(2^17))), fill = TRUE)"
r.R_ParseEvalString(code, ctypes.c_void_p.in_dll(r, "R_BaseEnv"))
r.Rf_endEmbeddedR(0)
