"""Runs the Lua script that is its argument inside this Python."""

import ctypes
import sys

lua = ctypes.CDLL("liblua5.4.so.0", ctypes.RTLD_GLOBAL)
lua.luaL_newstate.restype = ctypes.c_void_p
state = ctypes.c_void_p(lua.luaL_newstate())
lua.luaL_openlibs(state)
failed = lua.luaL_loadfilex(state, sys.argv[1].encode(), None)
sys.exit(failed or lua.lua_pcallk(state, 0, 0, 0, None, None))
