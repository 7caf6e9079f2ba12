rondo_python_test(command_test.py)
rondo_python_test(drawing_test.py)
rondo_python_test(trace_test.py)
