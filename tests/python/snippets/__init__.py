"""Runs each snippet of the README and docs/, so a new page is tested without being listed.

A snippet is a fenced block of Python, shell, SQL, C, C++ or CMake, or an indented block that starts
with a command. Those of one page and language run in order, in a folder of their own with the
tables of `samples.py`, and may use the names that earlier ones define.

A snippet that takes something for granted, such as a variable, gets it from `PYTHON_NAMES` in
`runners.py` or from `prelude.h`. One that cannot run as it stands gets an entry in `changes.py`.
"""
