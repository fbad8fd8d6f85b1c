"""The native call path: the C++ planner, compiled into codegen._native."""
